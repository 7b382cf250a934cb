// A view of flat storage as a tensor of any rank. Views only compute indices, and copy no data.
#pragma once

#include <vector>

#include "kernels/tensor/matrix_view.hpp"
#include "kernels/tensor/regions.hpp"

namespace tilebench {

/// One index a dimension.
using Coordinates = std::vector<Index>;

/// Row-major. An index outside the shape throws InputError, as is every bad argument in this file.
Index flatten_index(const Shape& shape, const Coordinates& coordinates);
Coordinates unflatten_index(const Shape& shape, Index index);

class StridedView {
 public:
  /// Row-major.
  explicit StridedView(const Shape& shape);

  Shape get_shape() const;
  Index size() const { return count_elements(get_shape()); }
  Index get_element(const Coordinates& coordinates) const;
  /// The storage behind a box, given as one interval a dimension, in the view's order and in the fewest runs.
  Regions compute_regions(const std::vector<Interval>& box) const;
  Regions compute_regions() const;

  /// Dimension i of the result is dimension order[i] of this view.
  StridedView permute(const std::vector<Index>& order) const;
  /// Inserts a dimension of `size` with stride 0.
  StridedView broadcast(Index dimension, Index size) const;
  /// Each dimension D from `first` on becomes D / f and f, for its factor f. All quotients come before the factors.
  StridedView factor_dimensions(const std::vector<Index>& factors, Index first = 0) const;
  /// The inverse: joins `count` quotients from `first` on with the factors that follow them.
  StridedView unfactor_dimensions(Index count, Index first = 0) const;

  /// Removes the repetitions of broadcasting, so that each element appears once.
  StridedView remove_aliases() const;
  /// The same shape and aliases, over new storage that holds remove_aliases() in row-major order.
  StridedView compact() const;

 private:
  Index rank() const { return std::ssize(axes_); }

  std::vector<Axis> axes_;  ///< Several digits an axis, so that dimensions can be joined whatever their strides.
};

}  // namespace tilebench

#include "testbench/kernel/shapes.hpp"

#include <algorithm>
#include <set>

#include "models/base/random.hpp"

namespace tilebench::pulp {
namespace {

using ShapeSet = std::set<MatmulShape, decltype(&is_smaller)>;

/// The other two dimensions are 1, odd, or multiples of common unrolls, which a kernel's fast path may require.
void add_along_each_axis(ShapeSet& shapes, Index size) {
  shapes.insert({{size, 1, 1}, {size, 3, 5}, {size, 2, 8}});
  shapes.insert({{1, 1, size}, {5, 3, size}, {8, 2, size}});
  shapes.insert({{1, size, 1}, {3, size, 3}, {4, size, 4}});
}

std::set<Index> list_sizes_around_multiples(Index cores) {
  std::set<Index> sizes;
  for (const Index unroll : {1, 2, 4, 8})
    for (const Index offset : std::initializer_list<Index>{-1, 0, 1, unroll})
      sizes.insert(std::clamp<Index>(unroll * cores + offset, 1, 72));
  return sizes;
}

}  // namespace

bool is_smaller(const MatmulShape& left, const MatmulShape& right) {
  const auto key = [](const MatmulShape& shape) { return std::tuple(shape.m * shape.k * shape.n, shape.m, shape.k); };
  return key(left) < key(right);
}

std::string format_matmul_shape(const MatmulShape& shape) { return std::format("{}x{}x{}", shape.m, shape.k, shape.n); }

std::vector<MatmulShape> list_remainder_shapes(int cores, std::uint64_t seed) {
  const std::vector<MatmulShape> tiny = list_shapes_up_to(16);
  ShapeSet shapes(tiny.begin(), tiny.end(), is_smaller);
  for (Index size = 1; size <= 9 * std::max(cores, 8) + 9; ++size) add_along_each_axis(shapes, size);
  for (const Index size : {127, 128, 129, 130, 255, 256, 257}) add_along_each_axis(shapes, size);

  Random random(seed);
  const std::set<Index> sizes = list_sizes_around_multiples(cores);
  for (const Index m : sizes)
    for (const Index n : sizes) shapes.insert({m, random.next_between(1, 5), n});
  for (int count = 0; count < 48; ++count)
    shapes.insert({random.next_between(1, 36), random.next_between(1, 36), random.next_between(1, 36)});
  shapes.insert({{8, 8, 8}, {16, 16, 16}, {32, 32, 32}, {33, 35, 37}, {17, 131, 9}, {9, 67, 33}});
  return {shapes.begin(), shapes.end()};
}

std::vector<MatmulShape> list_shapes_up_to(Index products) {
  std::vector<MatmulShape> shapes;
  for (Index m = 1; m <= products; ++m)
    for (Index k = 1; m * k <= products; ++k)
      for (Index n = 1; m * k * n <= products; ++n) shapes.push_back({m, k, n});
  std::ranges::sort(shapes, is_smaller);
  return shapes;
}

}  // namespace tilebench::pulp

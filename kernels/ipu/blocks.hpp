// Decomposes boxes of a matrix view into a few strided blocks, so that no transfer is described per element.
#pragma once

#include <boost/container/small_vector.hpp>
#include <functional>

#include "kernels/ipu/layout.hpp"

namespace tilebench::ipu {

/// A loop nest that pairs elements of a source with elements of a destination.
struct Nest {  // NOLINT(bugprone-exception-escape): moving a small_vector into one of the same size cannot throw.
  struct NestLoop {
    Index count = 1;
    Index from = 0;
    Index to = 0;
  };

  Index from = 0;
  Index to = 0;
  boost::container::small_vector<NestLoop, 4> loops{};
};

/// Offsets are in bytes.
using BlockSink = std::function<void(Location from, Index to, const StridedBlock&)>;

/// The nests from a view's tensor to the box's elements in row-major order. Padding is left out.
void for_each_nest(const MatrixView& view, const Box& box, const std::function<void(Nest)>& visit);

/// The loop nest that copies `part` from the row-major box `from` to the row-major box `to`.
Nest make_copy_nest(const Box& from, const Box& to, const Box& part);

/// Splits `nest` at the boundaries between the shards of `source`, and visits each resulting block.
void for_each_block(Nest nest, const ShardList& source, Index element_bytes, const BlockSink& sink);

}  // namespace tilebench::ipu

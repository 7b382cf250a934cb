// Shapes that expose common bugs in matmul kernels.
#pragma once

#include <string>
#include <vector>

#include "kernels/ops/dense.hpp"

namespace tilebench::pulp {

/// Orders shapes by the number of products, then by m, k and n.
bool is_smaller(const MatmulShape& left, const MatmulShape& right);
/// "2x3x4"
std::string format_matmul_shape(const MatmulShape& shape);

/// Smallest first: every size of each dimension up to past an unroll of 8 on all cores, pairs of sizes around such
/// multiples, some long and some random shapes.
std::vector<MatmulShape> list_remainder_shapes(int cores, std::uint64_t seed);

/// Smallest first: every shape of at most this many products.
std::vector<MatmulShape> list_shapes_up_to(Index products);

}  // namespace tilebench::pulp

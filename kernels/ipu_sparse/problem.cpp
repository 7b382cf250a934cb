#include "kernels/ipu_sparse/problem.hpp"

#include <algorithm>

#include "kernels/tensor/sparse_matrix.hpp"

namespace tilebench::ipu::sparse {

bool SparseProblem::has(Pass pass) const { return std::ranges::contains(passes, pass); }

SparseProblem make_problem(const MatmulShape& shape, Sparsity sparsity, DType type, DType partials, Index block) {
  SparseProblem problem{.shape = shape, .sparsity = sparsity, .type = type, .partials = partials};
  const Index largest_edge = problem.is_dynamic() && type == DType::fp32 ? 8 : 16;
  for (const Index edge : {4, 8, 16}) {
    if (block % edge == 0 && edge <= largest_edge) problem.edge = edge;
  }
  // The dynamic element-wise vertices exist with float partials only.
  if (problem.is_dynamic() && problem.edge == 1) problem.partials = DType::fp32;
  return problem;
}

BlockPattern::BlockPattern(std::shared_ptr<const SparsePattern> pattern, Index edge) : elements(std::move(pattern)) {
  if (elements->block % edge != 0) {
    throw InputError(
        std::format("the plan takes blocks of {0}x{0}, but the pattern's are {1}x{1}", edge, elements->block));
  }
  blocks = edge == 1 ? elements : std::make_shared<const SparsePattern>(to_block_pattern(*elements, edge));
}

Index BlockPattern::compute_max_group_blocks() const {
  Index max = 0;
  for (Index group = 0; group < blocks->groups; ++group) {
    max = std::max(max, blocks->row_starts[(group + 1) * blocks->rows] - blocks->row_starts[group * blocks->rows]);
  }
  return max;
}

}  // namespace tilebench::ipu::sparse

// Verifies a user's `void matmul(const float *a, const float *b, float *c, int m, int k, int n)`, which every core
// enters with the operands in L1.
#pragma once

#include "kernels/pulp/custom/source_lines.hpp"
#include "kernels/pulp/runtime/compile.hpp"
#include "kernels/pulp/runtime/host_services.hpp"
#include "testbench/kernel/shapes.hpp"

namespace tilebench::pulp {

struct KernelCheckOptions {
  std::optional<MatmulShape> shape{};  ///< If set, only this shape is checked.
  std::uint64_t seed = 1;
  Cycles cycle_limit = 0;       ///< 0: by the size of each shape.
  HostServices::Print print{};  ///< Gets what the kernel prints.
};

struct KernelFailure {
  std::string kind;  ///< trap, hang, out-of-bounds, race or wrong-value
  MatmulShape shape;
  std::string message;
  std::optional<int> core{};
  std::optional<SourceLine> line{};
  Index failed_cases = 0;  ///< The number of cases with a fault of this kind.
};

struct KernelReport {
  Index cases = 0;
  Index too_large = 0;                  ///< Shapes left out, since the kernel's own data leave too little of L1.
  std::vector<KernelFailure> failures;  ///< One of each kind, at its smallest shape. The first hang ends the search.
  std::string warnings;                 ///< The compiler's.
};

KernelReport check_kernel(CompileRequest request, const ClusterConfig& cluster, const KernelCheckOptions& options = {});

}  // namespace tilebench::pulp

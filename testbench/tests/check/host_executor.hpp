// Runs a workload on the host in two halves of k, as a plan might, with one fault planted on request.
#pragma once

#include "kernels/ops/workload.hpp"

namespace tilebench::test {

enum class InjectedFault {
  none,
  dropped_product,
  doubled_region,
  misplaced_operand,
  skipped_reduction,
  sizes_left_at_zero
};

struct HostExecutor {
  const Workload& workload;
  InjectedFault fault = InjectedFault::none;
  std::size_t faulty_step = 0;

  void operator()(Tensors& tensors) const;
};

}  // namespace tilebench::test

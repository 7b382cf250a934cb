#include "host_executor.hpp"

namespace tilebench::test {
namespace {

void run_matmul(const Matmul& step, Tensors& tensors, InjectedFault fault) {
  if (fault == InjectedFault::sizes_left_at_zero) return;
  const auto matrix = [&](const Operand& operand, Index group) {
    std::vector<double> values;
    for (Index row = 0; row < operand.view.get_row_count(); ++row) {
      for (Index column = 0; column < operand.view.get_column_count(); ++column) {
        const auto element = operand.view.find_element(group, row, column);
        values.push_back(element ? tensors[operand.tensor].at(*element) : 0);
      }
    }
    return values;
  };
  const Index m = step.get_m();
  const Index k = step.get_k();
  const Index n = step.get_n();
  for (Index group = 0; group < step.get_group_count(); ++group) {
    const auto a = matrix(step.a, group);
    const auto b = matrix(step.b, group);
    const auto addend = step.addend ? matrix(*step.addend, group) : std::vector<double>(m * n);
    for (Index i = 0; i < m * n; ++i) {
      const bool in_last_row = i / n == m - 1;
      const Index a_row = fault == InjectedFault::misplaced_operand && in_last_row ? 0 : i / n;
      double halves[2] = {0, 0};
      const double* left = &a[a_row * k];
      const double* right = &b[i % n];
      for (Index p = 0; p < k; ++p) halves[2 * p / k] += left[p] * right[p * n];
      if (fault == InjectedFault::dropped_product && i == m * n - 1) halves[1] -= left[k - 1] * right[(k - 1) * n];
      if (fault == InjectedFault::doubled_region && in_last_row) halves[0] *= 2;
      if (fault == InjectedFault::skipped_reduction && in_last_row) halves[1] = 0;
      tensors[step.c.tensor].set(step.c.view.find_element(group, i / n, i % n).value(),
                                 addend[i] + halves[0] + halves[1]);
    }
  }
}

}  // namespace

void HostExecutor::operator()(Tensors& tensors) const {
  std::size_t index = 0;
  for (const Matmul& step : workload.matmuls)
    run_matmul(step, tensors, index++ == faulty_step ? fault : InjectedFault::none);
  for (const ScaledAdd& step : workload.updates) {
    const double scale = index++ == faulty_step && fault != InjectedFault::none ? 2 * step.scale : step.scale;
    for (Index i = 0; i < tensors[step.out].size(); ++i)
      tensors[step.out].set(i, tensors[step.base].at(i) + scale * tensors[step.step].at(i));
  }
}

}  // namespace tilebench::test

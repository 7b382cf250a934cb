#include "kernels/compiler/executable.hpp"

#include "kernels/compiler/plan.hpp"
#include "models/platform/platform.hpp"

namespace tilebench {

Timing run_executable(const Executable& executable, Tensors& tensors, const ExecutionOptions& options) {
  Platform platform;
  executable.add_chip(platform);
  return executable.run(platform, 0, tensors, options);
}

Timing run_plan(const Plan& plan, Tensors& tensors, const ExecutionOptions& options) {
  std::vector<int> scales;
  for (const Tensor& tensor : tensors) scales.push_back(tensor.get_scale());
  return run_executable(*plan.build_executable(scales), tensors, options);
}

}  // namespace tilebench

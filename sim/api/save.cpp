#include "sim/api/save.hpp"

#include "sim/import/tensor_file.hpp"
#include "sim/scenario/dense_weights.hpp"

namespace tilebench {

void require_no_stale_output(const std::filesystem::path& directory, const std::string& tensor_name) {
  const std::filesystem::path path = directory / make_npy_file_name(tensor_name);
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return;
  throw InputError(
      std::format("--save: {} is from an earlier run, and this run computed no value to replace it; "
                  "remove it or choose another directory",
                  path.string()));
}

void save_evaluation(const std::filesystem::path& directory, const Layer& layer, const NamedTensors& given,
                     Evaluation evaluation) {
  // Generated sparse weights are saved in dense form, up to this many elements.
  constexpr Index max_generated_weights = Index{1} << 26;
  for (const TensorInfo& tensor : layer.workload.tensors) {
    if (tensor.is_written() && !evaluation.outputs.contains(tensor.name))
      require_no_stale_output(directory, tensor.name);
  }
  const auto is_given = [&](const std::string& name) { return given.contains(name) || layer.inputs.contains(name); };
  std::erase_if(evaluation.outputs, [&](const auto& entry) {
    const auto id = layer.workload.find(entry.first);
    if (!id) return true;
    const TensorInfo& tensor = layer.workload.tensors[*id];
    const bool is_too_large =
        tensor.is_sparse && count_elements(get_dense_shape(*layer.workload.pattern)) > max_generated_weights;
    return !tensor.is_written() && (is_too_large || is_given(tensor.name));
  });
  for (auto& [name, tensor] : evaluation.overwritten) {
    if (!is_given(name)) evaluation.outputs[name + "_start"] = std::move(tensor);
  }
  densify(evaluation.outputs, layer.workload);
  for (const auto& [name, tensor] : evaluation.outputs) write_npy(directory / make_npy_file_name(name), tensor);
  if (evaluation.plan) evaluation.plan->save(directory);
}

}  // namespace tilebench

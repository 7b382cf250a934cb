#pragma once

#include "sim/api/evaluate.hpp"

namespace tilebench {

/// For --save: writes the outputs, the inputs that were generated rather than `given`, and the plan.
void save_evaluation(const std::filesystem::path& directory, const Layer& layer, const NamedTensors& given,
                     Evaluation evaluation);

/// For a run that computed no value for `tensor_name`. Throws InputError if `directory` has that tensor's file, which
/// could be mistaken for this run's result.
void require_no_stale_output(const std::filesystem::path& directory, const std::string& tensor_name);

}  // namespace tilebench

// The few Slurm commands that a sweep needs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/base/integers.hpp"

namespace tilebench {

/// "ID" or "ID;CLUSTER", as sbatch prints it.
using SlurmJob = std::string;

/// The most tasks that the site allows in an array.
Index read_slurm_array_limit();

/// `script` is a path and its arguments. Returns nothing if only a smaller array can be accepted.
std::optional<SlurmJob> submit_array(Index tasks, const std::vector<std::string>& options,
                                     const std::vector<std::string>& script);

/// True if any of its tasks waits or runs. An InputError if the controller does not answer.
bool is_queued(const SlurmJob& job);
void cancel(const SlurmJob& job);

}  // namespace tilebench

// Runs a backlog as a Slurm job array. The nodes must see this binary, the working directory and the sweep's directory
// at the same paths. Each task writes its own journal there, so merging is the same as resuming.
#pragma once

#include "sim/sweep/sweep.hpp"

namespace tilebench {

struct SlurmOptions {
  std::vector<std::string> sbatch;     ///< Passed on, a word each.
  Index max_tasks = 100;               ///< The maximum size of one job array. The site's limits may lower it.
  std::vector<std::string> arguments;  ///< Give this binary the same sweep; --task and --jobs are added.
};

/// Submits, waits, and resubmits what was lost. Ctrl-C cancels the array. After any other end the array runs on, and
/// the next start waits for it.
SweepBackend make_slurm_backend(SlurmOptions options);

/// What one task of the array does, given the value of its --task.
void run_slurm_task(const std::function<TaskRunner(SweepOptions)>& make_runner, SweepOptions options,
                    const std::filesystem::path& task);

}  // namespace tilebench

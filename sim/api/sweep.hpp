// The entry point of `tilebench sweep`. Pass the task runner to run_sweep or run_slurm_task.
#pragma once

#include "sim/sweep/slurm.hpp"

namespace tilebench {

/// A model is swept as the list of its products.
TaskRunner make_task_runner(Scenario scenario, SweepOptions options);

}  // namespace tilebench

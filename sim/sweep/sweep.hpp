// A whole sweep: find what is missing, have a backend run it, and write the results.
#pragma once

#include "sim/sweep/progress.hpp"
#include "sim/sweep/task_runner.hpp"

namespace tilebench {

/// The tasks of a sweep that have no result yet.
class Backlog {
 public:
  Backlog(const TaskRunner& runner, PointStore& store, std::span<const SweepTask> tasks, const std::string& verb);

  const TaskRunner& get_runner() const { return runner_; }
  const std::vector<SweepTask>& get_tasks() const { return tasks_; }
  /// Drops the tasks whose results have reached the disk.
  void update();
  /// `finished` of tasks() are known to be done, without looking at the disk.
  void show(Index finished = 0) { progress_.show(std::ssize(tasks_) - finished); }

 private:
  const TaskRunner& runner_;
  PointStore& store_;
  std::vector<SweepTask> tasks_;
  Progress progress_;
};

/// Works on the backlog, and is called again for as long as any of it is left.
using SweepBackend = std::function<void(Backlog&)>;

void run_locally(Backlog& backlog);

struct SweepSummary {
  std::map<Status, Index> counts;
  std::vector<Result> best;  ///< For each layer, the fastest point, or the first point if none is timed.
  std::optional<Result> first_failure;
};

/// Writes results.json and results.csv. With `top`, it estimates every point and simulates that many of each layer.
SweepSummary run_sweep(const TaskRunner& runner, const SweepBackend& backend, std::optional<Index> top = {});

}  // namespace tilebench

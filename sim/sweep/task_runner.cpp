#include "sim/sweep/task_runner.hpp"

#include <algorithm>

#include "sim/output/json.hpp"

#include "sim/sweep/workers.hpp"

namespace tilebench {

TaskRunner::TaskRunner(SweepGrid grid, SweepOptions options, PointEvaluator evaluator)
    : grid_(std::move(grid)),
      options_(std::move(options)),
      evaluator_(evaluator),
      fingerprints_(grid_, std::format("{} {}", options_.detail, options_.rounding)) {}

Point TaskRunner::get_point(const SweepTask& task) const {
  Point point = grid_.get_point(task.point);
  if (task.estimate) point.settings.set("mode", {"estimate"});
  return point;
}

SweepTask TaskRunner::make_task(Index point, bool estimate) const {
  return {point, estimate, fingerprints_.compute_fingerprint(grid_, get_point({point, estimate}))};
}

Fingerprint TaskRunner::get_loss_key(const SweepTask& task) const { return task.key ^ hash_bytes(options_.attempt); }

std::optional<Fingerprint> TaskRunner::find_stored_key(const PointStore& store, const SweepTask& task) const {
  for (const Fingerprint key : {task.key, get_loss_key(task)})
    if (store.has(key)) return key;
  return {};
}

void TaskRunner::record_loss(const Journal& journal, const SweepTask& task, const std::string& reason) const {
  journal.append(get_loss_key(task),
                 format_result_json(evaluator_.describe_skipped(grid_, get_point(task), Status::fail, reason)));
}

void TaskRunner::run(std::span<const SweepTask> tasks, const std::function<void(Index)>& progress) const {
  const Journal journal(get_points_directory());
  // With fewer points than host cores, each point gets several threads.
  const auto threads = static_cast<int>(options_.jobs / std::clamp<Index>(std::ssize(tasks), 1, options_.jobs));
  const auto work = [&](Index item) {
    const Result result = evaluator_.evaluate(grid_, get_point(tasks[item]), options_, threads);
    fingerprints_.require_files_unchanged();
    journal.append(tasks[item].key, format_result_json(result));
  };
  const auto lost = [&](Index item, const std::string& reason) { record_loss(journal, tasks[item], reason); };
  WorkerPool{options_.jobs, options_.timeout_seconds, work, lost, progress}.run(std::ssize(tasks));
}

}  // namespace tilebench

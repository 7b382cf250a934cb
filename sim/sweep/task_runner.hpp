// Evaluates points of a grid on this machine, into a journal.
#pragma once

#include <span>

#include "sim/sweep/store.hpp"

namespace tilebench {

struct SweepOptions {
  std::filesystem::path directory;
  int jobs = 1;
  double timeout_seconds = 3600;  ///< The timeout of one point.
  bool detail = false;            ///< See Job::detail.
  bool rounding = false;
  /// A unique id of this invocation of the command.
  std::string attempt = make_unique_name();
};

struct SweepTask {
  Index point = 0;
  bool estimate = false;  ///< Forces an estimate, regardless of the layer's mode.
  Fingerprint key = 0;
};

struct PointEvaluator {
  Result (*evaluate)(const SweepGrid&, const Point&, const SweepOptions&, int threads);
  /// The result of a point that did not run.
  Result (*describe_skipped)(const SweepGrid&, const Point&, Status, const std::string& reason);
};

class TaskRunner {
 public:
  TaskRunner(SweepGrid grid, SweepOptions options, PointEvaluator evaluator);

  const SweepGrid& get_grid() const { return grid_; }
  const SweepOptions& get_options() const { return options_; }
  std::filesystem::path get_points_directory() const { return options_.directory / "points"; }

  SweepTask make_task(Index point, bool estimate) const;
  /// The key under which `store` has the task's result, if any.
  std::optional<Fingerprint> find_stored_key(const PointStore& store, const SweepTask& task) const;

  void run(std::span<const SweepTask> tasks, const std::function<void(Index finished)>& progress) const;
  /// Records a failure for this attempt only. A crash or a hang may be caused by the host, so the next attempt retries
  /// the point.
  void record_loss(const Journal& journal, const SweepTask& task, const std::string& reason) const;

 private:
  Point get_point(const SweepTask& task) const;
  Fingerprint get_loss_key(const SweepTask& task) const;

  SweepGrid grid_;
  SweepOptions options_;
  PointEvaluator evaluator_;
  Fingerprints fingerprints_;
};

}  // namespace tilebench

#include "sim/sweep/slurm.hpp"

#include <algorithm>
#include <csignal>
#include <print>

#include "models/base/files.hpp"
#include "models/base/text.hpp"
#include "sim/sweep/slurm_client.hpp"

namespace tilebench {
namespace {
namespace fs = std::filesystem;

// Every name reaches the script as an argument, so none is ever read as shell text or as an #SBATCH line.
constexpr std::string_view batch_script = R"(#!/bin/sh
task=$1/$SLURM_ARRAY_TASK_ID
exec >"$task.log" 2>&1
cd "$2" || exit
shift 2
exec "$@" --task "$task" --jobs "${SLURM_CPUS_ON_NODE:-1}"
)";

/// A task's file has the attempt on its first line, and then one of these for each point.
std::string format_task_line(const SweepTask& task) {
  return std::format("{} {:d} {}", task.point, task.estimate, task.key);
}

/// Defers SIGINT, so that the job array can be cancelled first.
class InterruptGuard {
 public:
  InterruptGuard() {
    sigemptyset(&interrupt_);
    sigaddset(&interrupt_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &interrupt_, &outer_mask_);
  }
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard() { pthread_sigmask(SIG_SETMASK, &outer_mask_, nullptr); }

  /// False if Ctrl-C came. It then takes effect when this guard ends.
  bool sleep(Index seconds) const {
    const timespec length{seconds, 0};
    return sigtimedwait(&interrupt_, nullptr, &length) != SIGINT || raise(SIGINT) != 0;
  }

 private:
  sigset_t interrupt_{};
  sigset_t outer_mask_{};
};

void wait_for(const SlurmJob& job, Backlog& backlog) {
  constexpr int max_silences = 20;
  const InterruptGuard guard;
  // The polling interval backs off, to limit the load on the controller.
  for (Index waited = 0, silences = 0;;) {
    const Index pause = std::clamp<Index>(waited / 10, 1, 30);
    if (!guard.sleep(pause)) return cancel(job);
    waited += pause;
    backlog.update();
    try {
      if (!is_queued(job)) return;
      silences = 0;
    } catch (const InputError&) {
      if (++silences == max_silences) throw;
    }
  }
}

class SlurmBackend {
 public:
  explicit SlurmBackend(SlurmOptions options) : options_(std::move(options)) {
    for (const std::string& word : options_.sbatch)
      if (word.starts_with("--array") || word.starts_with("-a"))
        throw InputError("--sbatch: the sweep sets --array itself; --array-size limits its tasks");
  }

  void operator()(Backlog& backlog) {
    const fs::path directory = fs::absolute(backlog.get_runner().get_options().directory) / "slurm";
    const fs::path job_file = directory / "job";
    if (fs::exists(job_file)) {
      if (const SlurmJob job = read_file(job_file); is_queued(job)) {
        std::print(stderr, "waiting for Slurm job {}, from an earlier start\n", job);
        wait_for(job, backlog);
      }
      fs::remove(job_file);
      return;
    }
    const std::size_t before = backlog.get_tasks().size();
    const fs::path batch = directory / make_unique_name();
    const SlurmJob job = submit(backlog, batch);
    write_file(job_file, job);
    wait_for(job, backlog);
    fs::remove(job_file);
    backlog.update();
    if (backlog.get_tasks().empty()) fs::remove_all(batch);
    if (backlog.get_tasks().size() == before)
      handle_idle_round(backlog, batch);
    else
      idle_rounds_rounds_ = 0;
  }

 private:
  Index compute_array_size(const Backlog& backlog) const {
    return std::min(options_.max_tasks, std::ssize(backlog.get_tasks()));
  }

  SlurmJob submit(const Backlog& backlog, const fs::path& batch) {
    options_.max_tasks = std::min(options_.max_tasks, read_slurm_array_limit());
    if (options_.max_tasks == 0) throw InputError("this cluster has job arrays turned off (MaxArraySize is 0)");
    write_file(batch / "job.sh", batch_script);
    std::vector<std::string> script{batch / "job.sh", batch, fs::current_path(), fs::read_symlink("/proc/self/exe")};
    script.append_range(options_.arguments);
    for (;; options_.max_tasks = compute_array_size(backlog) / 2) {
      write_task_files(backlog, batch);
      const auto job = submit_array(compute_array_size(backlog), options_.sbatch, script);
      if (!job) continue;
      std::print(stderr, "submitted {} points as Slurm job {}, an array of {}\n",
                 format_thousands(std::ssize(backlog.get_tasks())), *job, compute_array_size(backlog));
      return *job;
    }
  }

  /// Points are assigned round-robin, because adjacent grid points have similar run times.
  void write_task_files(const Backlog& backlog, const fs::path& batch) const {
    const Index size = compute_array_size(backlog);
    for (Index number = 0; number < size; ++number) {
      OutputFile file(batch / std::to_string(number));
      file.write(backlog.get_runner().get_options().attempt);
      for (Index item = number; item < std::ssize(backlog.get_tasks()); item += size)
        file.write('\n' + format_task_line(backlog.get_tasks()[item]));
      file.commit();
    }
  }

  /// One round without results may be a transient failure. After two, either the tasks cannot start, or the first point
  /// of each terminates its task, for example by a time or memory limit.
  void handle_idle_round(const Backlog& backlog, const fs::path& batch) {
    if (++idle_rounds_rounds_ < 2) return;
    std::vector<SweepTask> faulty_sides;
    for (Index number = 0; number < compute_array_size(backlog); ++number) {
      const fs::path log = batch / std::format("{}.log", number);
      if (!fs::exists(log)) continue;
      if (const std::string text = read_file(log); !text.empty())
        throw InputError(std::format("{}: a Slurm task failed: {}", log.string(), trim(text)));
      faulty_sides.push_back(backlog.get_tasks()[number]);
    }
    if (faulty_sides.empty())
      throw InputError(
          std::format("{}: no Slurm task started; can the nodes write to this directory?", batch.string()));
    const Journal journal(backlog.get_runner().get_points_directory());
    for (const SweepTask& task : faulty_sides)
      backlog.get_runner().record_loss(journal, task,
                                       "Slurm ended its task twice; raise the job's time or memory limit");
    idle_rounds_rounds_ = 0;
  }

  SlurmOptions options_;
  int idle_rounds_rounds_ = 0;
};

}  // namespace

SweepBackend make_slurm_backend(SlurmOptions options) { return SlurmBackend(std::move(options)); }

void run_slurm_task(const std::function<TaskRunner(SweepOptions)>& make_runner, SweepOptions options,
                    const fs::path& task) {
  const std::vector<std::string> lines = split(read_file(task), '\n');
  options.attempt = lines.front();
  const TaskRunner runner = make_runner(std::move(options));
  std::vector<SweepTask> tasks;
  for (const std::string& line : std::span(lines).subspan(1)) {
    const std::vector<std::string> words = split(line, ' ');
    const Index point = parse_integer(words.front()).value_or(-1);
    if (words.size() != 3 || !Interval{0, runner.get_grid().size()}.contains(point) ||
        format_task_line(tasks.emplace_back(runner.make_task(point, words[1] == "1"))) != line)
      throw InputError("the scenario, one of its files or tilebench itself has changed since the job was submitted");
  }
  runner.run(tasks, [](Index) {});
}

}  // namespace tilebench

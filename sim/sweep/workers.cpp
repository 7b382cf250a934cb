#include "sim/sweep/workers.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstring>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

namespace tilebench {
namespace {

constexpr Index no_item = -1;
constexpr int bad_input_status = 102;
constexpr int exception_status = 103;

/// Allocates an object in memory that stays shared after a fork.
template <class Object>
std::shared_ptr<Object> allocate_shared_memory() {
  void* memory = mmap(nullptr, sizeof(Object), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  return {new (memory) Object{}, [](Object* object) { munmap(object, sizeof(Object)); }};
}

struct Queue {
  std::atomic<Index> next = 0;
  std::atomic<Index> finished = 0;
};

struct WorkerStatus {
  std::atomic<Index> item = no_item;
  std::array<char, 8000> message{};  ///< The message of the exception that ended the worker.
};

struct Worker {
  std::shared_ptr<WorkerStatus> mailbox = allocate_shared_memory<WorkerStatus>();
  pid_t process = 0;
  Index watched = no_item;
  double seconds_on_item = 0;
  Index retried = no_item;
};

/// True if an external signal ended the process, in which case its work item is probably not the cause.
bool was_killed_externally(int status) {
  return WIFSIGNALED(status) && std::ranges::contains(std::array{SIGKILL, SIGTERM, SIGINT, SIGHUP}, WTERMSIG(status));
}

std::string describe_termination(int status, const WorkerStatus& mailbox) {
  if (WIFSIGNALED(status)) return strsignal(WTERMSIG(status));
  return WEXITSTATUS(status) == exception_status ? mailbox.message.data()
                                                 : std::format("exit status {}", WEXITSTATUS(status));
}

class Supervisor {
 public:
  Supervisor(const WorkerPool& pool, Index count)
      : pool_(pool), count_(count), workers_(std::min<Index>(pool.workers, count)) {
    sigemptyset(&child_ended_);
    sigaddset(&child_ended_, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child_ended_, &outer_mask_);
  }
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() {
    for (Worker& worker : workers_) stop(worker);
    pthread_sigmask(SIG_SETMASK, &outer_mask_, nullptr);
  }

  void run() {
    for (Worker& worker : workers_) start(worker, no_item);
    while (std::ranges::any_of(workers_, [](const Worker& worker) { return worker.process != 0; })) {
      const double seconds = wait_poll_interval();
      for (Worker& worker : workers_)
        if (worker.process != 0) supervise(worker, seconds);
      pool_.progress(queue_->finished);
    }
  }

 private:
  /// Returns the elapsed time, excluding any time for which the sweep was suspended.
  double wait_poll_interval() const {
    constexpr timespec moment{0, 200'000'000};
    const auto before = std::chrono::steady_clock::now();
    sigtimedwait(&child_ended_, nullptr, &moment);
    return std::min(1.0, std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count());
  }

  void start(Worker& worker, Index first_item) {
    worker.mailbox->item = first_item;
    worker.watched = no_item;
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) throw InputError(std::format("cannot start a worker: {}; try fewer --jobs", std::strerror(errno)));
    if (child == 0) _exit(serve(*worker.mailbox, parent));
    worker.process = child;
  }

  int serve(WorkerStatus& mailbox, pid_t parent) const noexcept {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) return 0;
    pthread_sigmask(SIG_SETMASK, &outer_mask_, nullptr);
    try {
      if (mailbox.item == no_item) mailbox.item = queue_->next++;
      for (; mailbox.item < count_; mailbox.item = queue_->next++) {
        pool_.work(mailbox.item);
        ++queue_->finished;
      }
      return 0;
    } catch (const std::exception& error) {
      std::string_view(error.what()).copy(mailbox.message.data(), mailbox.message.size() - 1);
      return dynamic_cast<const InputError*>(&error) != nullptr ? bad_input_status : exception_status;
    }
  }

  static void stop(Worker& worker) {
    if (worker.process == 0) return;
    kill(worker.process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(std::exchange(worker.process, 0), nullptr, 0));
  }

  void supervise(Worker& worker, double seconds) {
    if (int status = 0; waitpid(worker.process, &status, WNOHANG) != 0) return replace_worker(worker, status);
    const Index item = worker.mailbox->item;
    worker.seconds_on_item = item == std::exchange(worker.watched, item) ? worker.seconds_on_item + seconds : 0;
    if (worker.seconds_on_item < pool_.timeout_seconds || !is_item(item)) return;
    stop(worker);
    const Index last = worker.mailbox->item;
    if (last != item) return start(worker, last);
    abandon_item(worker, std::format("timed out after {} s; --timeout allows more", pool_.timeout_seconds));
  }

  void replace_worker(Worker& worker, int status) {
    worker.process = 0;
    const Index item = worker.mailbox->item;
    if (WIFEXITED(status) && WEXITSTATUS(status) == bad_input_status) throw InputError(worker.mailbox->message.data());
    if (item >= count_) return;
    if (item == no_item || (was_killed_externally(status) && std::exchange(worker.retried, item) != item))
      return start(worker, item);
    abandon_item(worker, "crashed: " + describe_termination(status, *worker.mailbox));
  }

  void abandon_item(Worker& worker, const std::string& reason) {
    pool_.lost(worker.mailbox->item, reason);
    ++queue_->finished;
    worker.mailbox->message = {};
    start(worker, no_item);
  }

  bool is_item(Index item) const { return item != no_item && item < count_; }

  const WorkerPool& pool_;
  Index count_;
  std::shared_ptr<Queue> queue_ = allocate_shared_memory<Queue>();
  std::vector<Worker> workers_;
  sigset_t child_ended_{};
  sigset_t outer_mask_{};
};

}  // namespace

void WorkerPool::run(Index count) const { Supervisor(*this, count).run(); }

}  // namespace tilebench

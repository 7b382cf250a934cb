#include "models/base/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "models/base/errors.hpp"

namespace tilebench {
namespace {

std::array<int, 2> open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  return ends;
}

std::string drain_pipe(std::array<int, 2> ends) {
  close(ends[1]);
  std::string output;
  std::array<char, 4096> buffer{};
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(ends[0], buffer.data(), buffer.size()))) {
    if (count < 0) break;
    output.append(buffer.data(), count);
  }
  close(ends[0]);
  return output;
}

int decode_exit_status(pid_t child) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

[[noreturn]] void write_result_and_exit(const std::function<std::string()>& function, int pipe) try {
  close(STDERR_FILENO);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) std::signal(fault, [](int) { _exit(1); });
  const std::string answer = function();
  _exit(write(pipe, answer.data(), answer.size()) == std::ssize(answer) ? 0 : 1);
} catch (...) {
  _exit(1);
}

}  // namespace

std::optional<std::string> call_isolated(const std::function<std::string()>& function) {
  const auto ends = open_pipe();
  const pid_t child = fork();
  if (child == 0) write_result_and_exit(function, ends[1]);
  const int error = errno;
  std::string answer = drain_pipe(ends);
  if (child < 0) throw std::system_error(error, std::generic_category(), "fork");
  return decode_exit_status(child) == 0 ? std::optional(std::move(answer)) : std::nullopt;
}

ProcessResult run_process(const std::vector<std::string>& command_line, const std::filesystem::path& directory) {
  const auto ends = open_pipe();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  if (!directory.empty()) posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());

  std::vector<char*> arguments;
  arguments.reserve(command_line.size() + 1);
  for (const auto& word : command_line) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command_line.at(0).c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  std::string output = drain_pipe(ends);
  if (error != 0)
    throw InputError(std::format("cannot run {}: {}; is it installed?", command_line[0], std::strerror(error)));
  return {decode_exit_status(child), std::move(output)};
}

}  // namespace tilebench

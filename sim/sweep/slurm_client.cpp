#include "sim/sweep/slurm_client.hpp"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include "models/base/process.hpp"
#include "models/base/text.hpp"

namespace tilebench {
namespace {

/// Runs a Slurm command without the variables that filter the jobs of squeue and scancel.
std::string capture_output(const std::vector<std::string>& command_line) {
  std::vector<std::string> filter_names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable(*entry);
    if (variable.starts_with("SQUEUE_") || variable.starts_with("SCANCEL_"))
      filter_names.emplace_back(variable.substr(0, variable.find('=')));
  }
  for (const std::string& name : filter_names) unsetenv(name.c_str());
  const ProcessResult result = run_process(command_line);
  if (result.status != 0) throw InputError(std::format("{} failed: {}", command_line[0], trim(result.output)));
  return result.output;
}

/// The number after `key` and an equals sign, or no limit.
Index read_configured_limit(const std::string& configuration, std::string_view key) {
  const std::size_t at = configuration.find(key);
  const std::size_t begin = configuration.find_first_not_of(" =", at == std::string::npos ? at : at + key.size());
  if (begin == std::string::npos) return std::numeric_limits<Index>::max();
  const std::size_t end = configuration.find_first_not_of("0123456789", begin);
  return parse_integer(configuration.substr(begin, end - begin)).value_or(std::numeric_limits<Index>::max());
}

std::string parse_job_id(const SlurmJob& job) { return split(job, ';').front(); }

std::vector<std::string> make_cluster_arguments(const SlurmJob& job, std::vector<std::string> command_line) {
  if (const auto parts = split(job, ';'); parts.size() > 1) command_line.push_back("--clusters=" + parts[1]);
  return command_line;
}

/// True for the error of a job count limit, such as MaxSubmitJobs of a QOS or an association.
bool is_job_count_error(const std::string& message) {
  return message.contains("MaxSubmitJob") || message.contains("GrpSubmitJob") ||
         message.contains("Invalid job array specification");
}

}  // namespace

Index read_slurm_array_limit() {
  const std::string configuration = capture_output({"scontrol", "show", "config"});
  return std::min(read_configured_limit(configuration, "MaxArraySize"),
                  read_configured_limit(configuration, "max_array_tasks"));
}

std::optional<SlurmJob> submit_array(Index tasks, const std::vector<std::string>& options,
                                     const std::vector<std::string>& script) {
  // sbatch uses the last occurrence of an option, so the user's options can override these.
  std::vector<std::string> command_line{"sbatch", "--job-name=tilebench", "--output=/dev/null"};
  command_line.append_range(options);
  command_line.insert(command_line.end(), {"--parsable", std::format("--array=0-{}", tasks - 1)});
  command_line.append_range(script);
  const ProcessResult result = run_process(command_line);
  if (result.status != 0 && tasks > 1 && is_job_count_error(result.output)) return {};
  // Sites add warnings and greetings of their own.
  const std::vector<std::string> lines = split(result.output, '\n');
  const auto job = std::ranges::find_if(
      lines, [](const std::string& line) { return parse_integer(parse_job_id(line)).has_value(); });
  if (result.status != 0 || job == lines.end())
    throw InputError(std::format("sbatch did not take the job: {}", trim(result.output)));
  return *job;
}

bool is_queued(const SlurmJob& job) {
  // Asking for the job by its number is an error once Slurm has forgotten it.
  const std::string queue =
      capture_output(make_cluster_arguments(job, {"squeue", "--me", "--all", "--noheader", "--format=%F"}));
  return std::ranges::contains(split(queue, '\n'), parse_job_id(job));
}

void cancel(const SlurmJob& job) { capture_output(make_cluster_arguments(job, {"scancel", parse_job_id(job)})); }

}  // namespace tilebench

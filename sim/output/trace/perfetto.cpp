// The Trace Event format: a run is a process, and a track is one of its threads.

#include <utility>

#include "models/base/files.hpp"
#include "sim/output/json.hpp"
#include "sim/output/trace/name_table.hpp"
#include "sim/output/trace/trace_file.hpp"

namespace tilebench {
namespace {

class PerfettoTrace final : public TraceFile, TraceSink {
 public:
  explicit PerfettoTrace(const std::filesystem::path& path) : file_(path) {
    file_.write(R"({"otherData":{"time":"1 us stands for 1 cycle"},"traceEvents":[)");
  }

  TraceSink* begin_run(const std::string& label) override {
    first_thread_ += tracks_.size();
    tracks_ = {};
    process_ = first_thread_++;
    describe("process_name", process_, "name", quote_json(label));
    return this;
  }

  void commit() override {
    file_.write("\n]}\n");
    file_.commit();
  }

  int track(std::string_view name) override {
    const int known = tracks_.size();
    const int number = tracks_.intern(name);
    if (number == known) {
      describe("thread_name", first_thread_ + number, "name", quote_json(name));
      describe("thread_sort_index", first_thread_ + number, "sort_index", std::to_string(number));
    }
    return number;
  }

  void span(int track, std::string_view activity, Cycles begin, Cycles end) override {
    if (end <= begin) return;
    const int number = activities_.intern(activity);
    if (number == std::ssize(quoted_)) quoted_.push_back(quote_json(activity));
    add(std::format(R"({{"ph":"X","pid":{},"tid":{},"name":{},"ts":{},"dur":{}}})", process_, first_thread_ + track,
                    quoted_[number], begin, end - begin));
  }

 private:
  void describe(std::string_view kind, int thread, std::string_view key, const std::string& value) {
    add(std::format(R"({{"ph":"M","pid":{},"tid":{},"name":"{}","args":{{"{}":{}}}}})", process_, thread, kind, key,
                    value));
  }

  void add(const std::string& event) {
    file_.write(std::exchange(separator_, ",\n"));
    file_.write(event);
  }

  OutputFile file_;
  std::string_view separator_ = "\n";
  int process_ = 0;
  int first_thread_ = 1;  ///< Process and thread ids are allocated from one range, as in an operating system.
  NameTable tracks_;
  NameTable activities_;
  std::vector<std::string> quoted_;  ///< The JSON-quoted name of each activity.
};

}  // namespace

std::unique_ptr<TraceFile> open_perfetto_trace(const std::filesystem::path& path) {
  return std::make_unique<PerfettoTrace>(path);
}

}  // namespace tilebench

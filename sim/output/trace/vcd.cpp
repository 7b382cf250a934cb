// Value change dump: a run is a scope, and a track is a signal whose value is the name of its activity.
// VCD wants all signals declared first and all changes in order of time, while models report each track at its own
// pace. So changes go to a scratch file in sorted batches, which commit() merges.
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <queue>
#include <span>

#include "models/base/files.hpp"
#include "sim/output/trace/name_table.hpp"
#include "sim/output/trace/trace_file.hpp"

namespace tilebench {
namespace {

constexpr int no_activity = 0;

struct Change {
  Cycles time = 0;
  int signal = 0;
  int activity = no_activity;

  auto operator<=>(const Change&) const = default;
};

/// Sorts any number of changes in little memory.
class ChangeSorter {
 public:
  ChangeSorter() {
    if (!scratch_) fail();
  }

  void add(Change change) {
    pending_.push_back(change);
    if (pending_.size() == batch_changes) spill_batch();
  }

  template <class Visit>
  void visit_in_order(Visit visit) {
    spill_batch();
    using Head = std::pair<Change, ChangeBatch*>;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    const auto advance = [&](ChangeBatch& batch) {
      if (batch.buffer.empty()) refill(batch);
      if (batch.buffer.empty()) return;
      heads.emplace(batch.buffer.back(), &batch);
      batch.buffer.pop_back();
    };
    for (ChangeBatch& batch : batches_) advance(batch);
    while (!heads.empty()) {
      const auto [change, batch] = heads.top();
      heads.pop();
      visit(change);
      advance(*batch);
    }
  }

 private:
  static constexpr std::size_t batch_changes = 1 << 18;
  static constexpr Index buffer_changes = 256;

  struct ChangeBatch {
    Index next = 0;  ///< The position in the scratch file, in value changes.
    Index end = 0;
    std::vector<Change> buffer{};  ///< The earliest last.
  };

  void spill_batch() {
    std::ranges::sort(pending_);
    const Index begin = batches_.empty() ? 0 : batches_.back().end;
    batches_.push_back({begin, begin + std::ssize(pending_)});
    if (pending_.empty()) return;
    if (std::fwrite(pending_.data(), sizeof(Change), pending_.size(), scratch_.get()) != pending_.size()) fail();
    if (std::fflush(scratch_.get()) != 0) fail();
    pending_.clear();
  }

  void refill(ChangeBatch& batch) const {
    batch.buffer.resize(std::min(buffer_changes, batch.end - batch.next));
    const auto bytes = std::as_writable_bytes(std::span(batch.buffer));
    if (pread(fileno(scratch_.get()), bytes.data(), bytes.size(), batch.next * sizeof(Change)) != std::ssize(bytes))
      fail();
    batch.next += std::ssize(batch.buffer);
    std::reverse(batch.buffer.begin(), batch.buffer.end());
  }

  [[noreturn]] static void fail() {
    throw InputError(std::format("cannot use a temporary file for the trace: {}", std::strerror(errno)));
  }

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> scratch_{std::tmpfile(), std::fclose};
  std::vector<Change> pending_;
  std::vector<ChangeBatch> batches_;
};

/// Spaces, dots, brackets and dollars all mean something in VCD.
std::string sanitize_vcd_word(std::string_view text) {
  std::string word(text);
  std::replace_if(word.begin(), word.end(), [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return word.empty() ? "_" : word;
}

std::string make_signal_code(int signal) {
  constexpr int letters = 26;
  std::string code;
  for (int left = signal + 1; left > 0; left /= letters) code += static_cast<char>('a' + left % letters);
  return code;
}

class VcdTrace final : public TraceFile, TraceSink {
 public:
  explicit VcdTrace(const std::filesystem::path& path) : file_(path) {
    activities_.intern("-");
    file_.write("$comment 1 ns stands for 1 cycle $end\n$timescale 1ns $end\n");
  }

  TraceSink* begin_run(const std::string& label) override {
    end_run();
    file_.write(std::format("$scope module run{}_{} $end\n", ++runs_, sanitize_vcd_word(label)));
    return this;
  }

  void commit() override {
    end_run();
    file_.write("$enddefinitions $end\n");
    std::vector<std::string> words;
    for (const std::string& activity : activities_.get_names()) words.push_back(sanitize_vcd_word(activity));
    Cycles now = -1;
    changes_.visit_in_order([&](const Change& change) {
      if (change.time != now) file_.write(std::format("#{}\n", now = change.time));
      file_.write(std::format("s{} {}\n", words[change.activity], make_signal_code(change.signal)));
    });
    file_.commit();
  }

  int track(std::string_view name) override {
    const int number = tracks_.intern(name);
    if (number == std::ssize(free_from_)) {
      free_from_.push_back(0);
      file_.write(
          std::format("$var string 1 {} {} $end\n", make_signal_code(first_signal_ + number), sanitize_vcd_word(name)));
    }
    return number;
  }

  void span(int track, std::string_view activity, Cycles begin, Cycles end) override {
    if (end <= begin) return;
    if (free_from_[track] < begin) changes_.add({free_from_[track], first_signal_ + track});
    changes_.add({begin, first_signal_ + track, activities_.intern(activity)});
    free_from_[track] = end;
  }

 private:
  void end_run() {
    for (const Cycles end : free_from_) changes_.add({end, first_signal_++});
    free_from_.clear();
    tracks_ = {};
    if (runs_ > 0) file_.write("$upscope $end\n");
  }

  OutputFile file_;
  ChangeSorter changes_;
  NameTable activities_;
  NameTable tracks_;
  std::vector<Cycles> free_from_;  ///< For each track of this run, the end of its last span.
  int first_signal_ = 0;
  int runs_ = 0;
};

}  // namespace

std::unique_ptr<TraceFile> open_vcd_trace(const std::filesystem::path& path) {
  return std::make_unique<VcdTrace>(path);
}

}  // namespace tilebench

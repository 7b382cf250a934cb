#include "testbench/kernel/races.hpp"

#include <algorithm>

namespace tilebench::pulp {
namespace {

void join(std::vector<std::uint32_t>& clock, const std::vector<std::uint32_t>& other) {
  for (std::size_t core = 0; core < clock.size(); ++core) clock[core] = std::max(clock[core], other[core]);
}

}  // namespace

RaceDetector::RaceDetector(int cores) : clocks_(cores, VectorClock(cores, 0)), signalled_(clocks_) {
  for (int core = 0; core < cores; ++core) clocks_[core][core] = 1;
}

std::optional<MemoryAccess> RaceDetector::record_access(const MemoryAccess& touch, std::uint32_t address, int bytes) {
  std::optional<MemoryAccess> alternative;
  std::uint32_t word = address / 4;
  for (unsigned mask = ((1U << bytes) - 1) << address % 4; mask != 0; mask >>= 4)
    if (const auto found = access_word(touch, words_[word++], mask & 0xFU)) alternative = found;
  return alternative;
}

std::optional<MemoryAccess> RaceDetector::access_word(const MemoryAccess& touch, WordHistory& word,
                                                      unsigned byte_mask) {
  VectorClock& clock = clocks_[touch.core];
  if (!word.released.empty()) {
    if (touch.is_write) {
      word.released = clock;
      ++clock[touch.core];
    }
    return std::nullopt;
  }
  std::optional<MemoryAccess> alternative;
  Record* own = nullptr;
  for (Record& record : word.records) {
    const bool conflicts = (record.byte_mask & byte_mask) != 0 && (record.touch.is_write || touch.is_write);
    if (conflicts && record.time > clock[record.touch.core] && !alternative) alternative = record.touch;
    if (record.touch.core == touch.core && record.touch.is_write == touch.is_write && record.byte_mask == byte_mask)
      own = &record;
  }
  (own ? *own : word.records.emplace_back()) = Record{touch, clock[touch.core], byte_mask};
  if (touch.is_write) word.last_write = touch;
  return alternative;
}

void RaceDetector::test_and_set(int core, std::uint32_t address) {
  VectorClock& released = words_[address / 4].released;
  released.resize(clocks_.size());
  join(clocks_[core], released);
}

void RaceDetector::record_barrier(std::uint32_t core_mask) {
  VectorClock joined(clocks_.size(), 0);
  for (std::size_t core = 0; core < clocks_.size(); ++core)
    if (core_mask >> core & 1U) join(joined, clocks_[core]);
  for (std::size_t core = 0; core < clocks_.size(); ++core)
    if (core_mask >> core & 1U) {
      clocks_[core] = joined;
      ++clocks_[core][core];
    }
}

void RaceDetector::record_signal(int core) {
  signalled_[core] = clocks_[core];
  ++clocks_[core][core];
}

void RaceDetector::record_handover(int from, int to) { join(clocks_[to], signalled_[from]); }

std::optional<MemoryAccess> RaceDetector::get_last_write(std::uint32_t address) const {
  const auto word = words_.find(address / 4);
  return word == words_.end() ? std::nullopt : word->second.last_write;
}

}  // namespace tilebench::pulp

// Finds data races by happens-before, so a race shows even if the cores' timing happens to hide it.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

namespace tilebench::pulp {

struct MemoryAccess {
  int core = 0;
  bool is_write = false;
  std::uint32_t pc = 0;
};

/// Vector clocks, advanced by barriers, the event unit's signals and locks. A lock is a word that some core has read by
/// test-and-set: that read acquires it, and a store to it releases it.
class RaceDetector {
 public:
  explicit RaceDetector(int cores);

  /// Records the access. Returns an earlier one to the same bytes that nothing orders before it, if either writes.
  std::optional<MemoryAccess> record_access(const MemoryAccess& touch, std::uint32_t address, int bytes);
  void test_and_set(int core, std::uint32_t address);
  void record_barrier(std::uint32_t core_mask);
  /// The core lets go of the mutex, raises an event or dispatches a word; another takes that at a handover.
  void record_signal(int core);
  void record_handover(int from, int to);

  std::optional<MemoryAccess> get_last_write(std::uint32_t address) const;

 private:
  using VectorClock = std::vector<std::uint32_t>;

  struct Record {
    MemoryAccess touch;
    std::uint32_t time = 0;
    unsigned byte_mask = 0;
  };
  struct WordHistory {
    std::vector<Record> records;  ///< The latest of each core, kind and byte mask.
    std::optional<MemoryAccess> last_write;
    VectorClock released;  ///< Empty unless the word is a lock.
  };

  std::optional<MemoryAccess> access_word(const MemoryAccess& touch, WordHistory& word, unsigned byte_mask);

  std::vector<VectorClock> clocks_;
  std::vector<VectorClock> signalled_;
  std::unordered_map<std::uint32_t, WordHistory> words_;
};

}  // namespace tilebench::pulp

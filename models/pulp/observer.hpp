// The observer interface for traces, profiles and checkers. It has no overhead in a run without an observer.
#pragma once

#include <cstdint>
#include <span>

#include "models/base/integers.hpp"

namespace tilebench::pulp {

/// An instruction in the cycle in which it reaches the execute stage. Its own stalls follow that cycle.
struct Issue {
  int core = 0;
  Cycles cycle = 0;
  std::uint32_t pc = 0;
  std::uint32_t word = 0;                      ///< 16 bits if it is compressed.
  std::span<const std::uint32_t> registers{};  ///< The values before execution: x0..x31, then f0..f31.
};

enum class Master : std::uint8_t { core, dma, engine };
enum class AccessKind : std::uint8_t { read, write, test_and_set };

/// A core's access is reported whole, whatever it addresses, before it takes effect or traps. The DMA's and the
/// engine's are reported for L1, a word or less at a time.
struct MemoryAccessEvent {
  Master master = Master::core;
  int core = 0;  ///< For a DMA access, the core that issued the command.
  Cycles cycle = 0;
  std::uint32_t pc = 0;       ///< The address of the instruction, for an access by a core.
  std::uint32_t address = 0;  ///< For a test-and-set, the word's regular L1 address.
  std::uint32_t bytes = 0;
  AccessKind kind = AccessKind::read;
};

/// Calls come in order of cycle. One may throw, which ends the run.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void instruction(const Issue& /*issue*/) {}
  virtual void access(const MemoryAccessEvent& /*access*/) {}
  /// A barrier opens for this mask of cores.
  virtual void barrier(std::uint32_t /*cores*/, Cycles /*cycle*/) {}
  /// Core `to` takes a dispatched word, a software event or the mutex from core `from`.
  virtual void handover(int /*from*/, int /*to*/, Cycles /*cycle*/) {}
  /// The DMA or the engine raises its event on this mask of cores.
  virtual void event(int /*event*/, std::uint32_t /*cores*/, Cycles /*cycle*/) {}
};

}  // namespace tilebench::pulp

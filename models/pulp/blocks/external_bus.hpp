#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "models/base/integers.hpp"

namespace tilebench::pulp {

enum class Direction : std::uint8_t { in, out };

/// The address space outside the cluster, including L2.
class ExternalBus {
 public:
  virtual ~ExternalBus() = default;

  /// Reads (in) or writes (out). Returns the latency, or nothing if the addresses are unmapped.
  virtual std::optional<Cycles> transfer(Direction direction, std::uint32_t address, std::span<std::byte> bytes,
                                         Cycles cycle) = 0;
  /// A read that takes no time and has no effect.
  virtual bool peek(std::uint32_t address, std::span<std::byte> bytes) = 0;
};

}  // namespace tilebench::pulp

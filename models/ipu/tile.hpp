// The state that a vertex can access: one tile's SRAM and floating-point control bits.
#pragma once

#include <cstddef>
#include <span>
#include <tuple>

#include "models/numerics/rounding.hpp"

namespace tilebench::ipu {

/// Bytes from the start of a tile's data.
using Address = Index;

class Tile {
 public:
  Tile(int id, std::span<std::byte> memory, RoundingMode mode, std::uint64_t seed);

  /// Bytes outside the tile's memory are a SimulationFault.
  std::byte* get_bytes(Address address, Index count) const {
    const Index offset = address - transient_start_;
    if (offset >= 0 && count >= 0 && offset + count <= std::ssize(transient_)) return transient_.data() + offset;
    return get_persistent_bytes(address, count);
  }
  /// Accesses only persistent memory, so other threads may call it while this tile computes.
  std::byte* get_persistent_bytes(Address address, Index count) const {
    if (address < 0 || count < 0 || address + count > std::ssize(memory_)) throw_access_fault(address, count);
    return memory_.data() + address;
  }

  /// Maps the addresses from `start` on to `buffer`, until the next call. See Exchange::transient_ranges.
  void set_transient(Address start, std::span<std::byte> buffer) {
    std::tie(transient_start_, transient_) = std::pair(start, buffer);
  }

  /// Loads operands. An infinite half reads as NaN.
  void read(DType type, Address address, std::span<float> values) const;
  /// Stores fp32 or fp16 results, rounded as the tile's mode has it.
  void write(DType type, std::span<const float> values, Address address);
  /// Rounds `values` to fp16 in place.
  void round_to_half(std::span<float> values);

  /// The tile's persistent memory.
  std::span<std::byte> get_memory() const { return memory_; }
  RoundingMode get_mode() const { return mode_; }

 private:
  [[noreturn]] void throw_access_fault(Address address, Index count) const;

  int id_;
  std::span<std::byte> memory_;
  Address transient_start_ = 0;
  std::span<std::byte> transient_;
  RoundingMode mode_;
  Xoroshiro random_;
};

}  // namespace tilebench::ipu

#pragma once

#include <cstdint>

#include "models/base/integers.hpp"

namespace tilebench {

/// The SplitMix64 finaliser: a good 64-bit hash, so that element i of a stream needs no state.
constexpr std::uint64_t mix_bits(std::uint64_t value) {
  value += 0x9E3779B97F4A7C15;
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

/// Seeded numbers that, unlike the standard distributions, are the same with every standard library.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix_bits(mix_bits(seed) + stream)) {}

  constexpr std::uint64_t next_bits() { return mix_bits(state_++); }
  /// Returns a value in [0, limit).
  constexpr Index next_below(Index limit) {
    return static_cast<Index>(next_bits() % static_cast<std::uint64_t>(limit));
  }
  /// Returns a value in [low, high].
  constexpr Index next_between(Index low, Index high) { return low + next_below(high - low + 1); }
  /// Returns a value in [0, 1).
  constexpr double next_unit() { return static_cast<double>(next_bits() >> 11) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

}  // namespace tilebench

#include "models/ipu/tile.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "models/numerics/convert.hpp"
#include "models/numerics/halves.hpp"

namespace tilebench::ipu {

Tile::Tile(int id, std::span<std::byte> memory, RoundingMode mode, std::uint64_t seed)
    : id_(id), memory_(memory), mode_(mode), random_(seed, id) {}

void Tile::throw_access_fault(Address address, Index count) const {
  throw SimulationFault(std::format("tile {}: access to {} bytes at address {:#x}, outside its {} bytes of data", id_,
                                    count, address, memory_.size()));
}

void Tile::read(DType type, Address address, std::span<float> values) const {
  const std::byte* from = get_bytes(address, std::ssize(values) * get_element_bytes(type));
  if (type == DType::fp16) return widen_halves(from, values, HalfRules::saturating);
  decode(type, from, values);
}

void Tile::write(DType type, std::span<const float> values, Address address) {
  std::byte* to = get_bytes(address, std::ssize(values) * get_element_bytes(type));
  if (type == DType::fp32) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      // Hosts differ in the sign of a NaN that they make.
      const float value = std::isnan(values[i]) ? std::numeric_limits<float>::quiet_NaN() : values[i];
      std::memcpy(to + i * sizeof value, &value, sizeof value);
    }
  } else {
    narrow_halves_in_mode(values, to, mode_, random_);
  }
}

void Tile::round_to_half(std::span<float> values) {
  thread_local std::vector<std::byte> halves;
  halves.resize(2 * values.size());
  narrow_halves_in_mode(values, halves.data(), mode_, random_);
  widen_halves(halves.data(), values, HalfRules::saturating);
}

}  // namespace tilebench::ipu

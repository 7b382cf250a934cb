#pragma once

#include <array>

#include "models/base/counters.hpp"

namespace tilebench::ipu::counter {

inline constexpr CounterInfo exchange_bytes{"exchange.bytes", "bytes", "Sent between tiles; a multicast counts once"};
inline constexpr CounterInfo syncs{"syncs", "syncs", "Chip-wide synchronizations, one before each exchange"};

inline constexpr std::array all{exchange_bytes, syncs};

}  // namespace tilebench::ipu::counter

#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "testbench/kernel/races.hpp"

namespace tilebench::pulp {

enum class FindingKind : std::uint8_t { trap, hang, out_of_bounds, race, wrong_value };

inline constexpr auto finding_names =
    std::to_array<std::string_view>({"trap", "hang", "out-of-bounds", "race", "wrong-value"});

struct Finding {
  std::string message;
  std::optional<MemoryAccess> faulty_side{};  ///< Unset for an element that no core wrote.
  std::optional<MemoryAccess> alternative{};  ///< The earlier access of a race.
};

/// The first of each kind in one run, by FindingKind.
using Findings = std::array<std::optional<Finding>, finding_names.size()>;

}  // namespace tilebench::pulp

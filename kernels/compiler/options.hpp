// The options that change how a workload is planned or run.
#pragma once

#include <optional>

#include "models/engine/options.hpp"
#include "models/numerics/rounding.hpp"

namespace tilebench {

enum class Mode : std::uint8_t {
  simulate,
  estimate  ///< Only cost models are evaluated: planners simulate no candidates, and no values are computed.
};

struct IpuOptions {
  bool linear_layout = false;  ///< Inputs start evenly spread over the tiles, in row-major order.
  /// The fraction of SRAM for temporary buffers. Unset: the strategy's default.
  std::optional<double> memory_proportion{};
  RoundingMode rounding{};
  bool static_sparsity = false;
  std::optional<double> max_density{};      ///< That the dynamic poplibs strategy plans for. Unset: the pattern's.
  std::optional<double> bucket_oversize{};  ///< The spare fraction of its buckets. Unset: the default of PopLibs.

  bool operator==(const IpuOptions&) const = default;
};

/// A memory of a PULP chip.
enum class MemoryLevel : std::uint8_t { l2, l1 };

struct PulpOptions {
  MemoryLevel placement = MemoryLevel::l2;  ///< Where the operands start and end.
  engine::EngineOptions engine{};

  bool operator==(const PulpOptions&) const = default;
};

struct CompileOptions {
  Mode mode = Mode::simulate;
  bool explain = false;  ///< Fill PlanSummary::alternatives.
  IpuOptions ipu{};
  PulpOptions pulp{};

  bool operator==(const CompileOptions&) const = default;
};

}  // namespace tilebench

// One test of an engine, from power-on to its last job's event, as data that prints as one word and parses back.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "models/base/integers.hpp"

namespace tilebench::engine {

enum class Addend : std::uint8_t {
  none,
  matrix,
  in_place,  ///< d is c.
  bias,      ///< One row, with a stride of 0.
  previous,  ///< d and c are the c of the job before, if that has the same size and type.
};

enum class ValueDistribution : std::uint8_t {
  plain,    ///< Random numbers of similar size.
  special,  ///< Zeros, subnormals, infinities, NaNs and the ends of each range.
  tiny,     ///< Results that are subnormal in fp16.
  close,    ///< Few set bits, and d near a product: ties, cancellation and every alignment.
};

struct JobSpec {
  int m = 1, k = 1, n = 1;
  bool fp16 = false;
  bool transpose_a = false, transpose_b = false;
  bool wide_c = false, wide_d = false;
  Addend addend = Addend::none;
  ValueDistribution values = ValueDistribution::plain;
  int skew = 0;  ///< Elements by which each matrix starts past a word boundary.
  int pad = 0;   ///< Elements between stored rows.
  int seed = 0;
  /// A value depends only on the seed and its position counted from here, so cropping a job keeps its values.
  int from_m = 0, from_k = 0, from_n = 0;

  std::string format_shape() const;
  bool operator==(const JobSpec&) const = default;
};

struct Case {
  std::vector<JobSpec> jobs;
  int seed = 0;        ///< Seeds the initial state, the grants and the driver's pauses.
  int stall = 0;       ///< The percentage of requests that are refused.
  int burst = 1;       ///< Above 1, all lanes are refused or granted together, for this many cycles.
  int pause = 0;       ///< The most cycles between register writes.
  int reset_at = 0;    ///< If not 0, the engine is reset in this cycle, and the case starts over.
  bool pokes = false;  ///< Write junk to the registers while the queue is full.

  bool operator==(const Case&) const = default;
};

/// As "seed=7,stall=30/shape=5x9x7,type=fp16/shape=1x1x1": the case's keys, then each job's. Defaults are left out.
std::string to_text(const Case& test);
Case parse_case(std::string_view text);

}  // namespace tilebench::engine

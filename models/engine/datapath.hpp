// The values inside the fast engine: its buffers and arithmetic, a block at a time, without timing.
#pragma once

#include <cstddef>
#include <vector>

#include "models/engine/job.hpp"

namespace tilebench::engine {

inline constexpr int block_banks = 3;  ///< Blocks of operands that are held at once.

enum class OperandPart : std::uint8_t { a, b, d };

/// The destination of a line that is being loaded.
struct LinePlace {
  OperandPart part = OperandPart::a;
  int bank = 0;
  int index = 0;
};

class Datapath {
 public:
  explicit Datapath(const Geometry& geometry);

  void load_line(const EngineJob& job, const LinePlace& place, const std::byte* elements, int count);
  /// Starts the sums from d, or from zero.
  void begin_tile(const EngineJob& job);
  void multiply_block(const EngineJob& job, int bank, int steps);
  void end_tile();
  /// A line of the tile that ended last, in the type of c.
  void store_line(const EngineJob& job, int index, std::byte* elements, int count) const;

 private:
  // Each word is an fp32 or an int32, depending on the job's type.
  using DatapathWords = std::vector<std::uint32_t>;

  int rows_;
  int pitch_;            ///< Words in a line of any buffer.
  DatapathWords a_, b_;  ///< Indexed by bank, k, and row or column.
  DatapathWords addends_, sums_, results_;
};

}  // namespace tilebench::engine

// The tiles of one chip with their SRAM, in plain C++: it computes the values and the cycle counts of steps.
#pragma once

#include "models/ipu/exchange.hpp"
#include "models/ipu/execution_profile.hpp"

namespace tilebench::ipu {

struct ChipOptions {
  RoundingMode rounding{};
  std::uint64_t seed = 1;
  int threads = 1;
  TraceSink* trace = nullptr;
};

class TileArray {
 public:
  /// Allocates and poisons the SRAM that `program` uses. Throws SimulationFault if a tile has too little.
  TileArray(const Config& config, const Program& program, const ChipOptions& options);

  /// Without the tiles after the last one that holds data.
  std::span<const Tile> get_tiles() const { return tiles_; }

  /// Both append one step to `profile`.
  void run_exchange(const Exchange& exchange, const Label& label, ExecutionProfile& profile);
  void run_compute_set(const ComputeSet& compute_set, const Label& label, ExecutionProfile& profile);

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* memory) const;
  };

  void receive_transient_data(const Delivery& delivery, int tile);

  const Config& config_;
  int thread_count_;
  std::unique_ptr<std::byte, Unmap> memory_;
  std::vector<Tile> tiles_;
  /// Already timed. Each tile receives its bytes immediately before it runs the next compute set.
  const Exchange* deferred_exchange_ = nullptr;
};

}  // namespace tilebench::ipu

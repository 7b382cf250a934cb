// The exchange: a statically scheduled crossbar without congestion. Timed: each tile's sends and receives, the doubled
// rate into tile pairs, and latency by distance. Approximated: a transfer costs its bytes, rounded up to whole cycles,
// whatever its strides, and data that is already on a receiving tile is free. Left out: the size of exchange code.
#pragma once

#include "models/ipu/program.hpp"

namespace tilebench::ipu {

/// Accumulates each tile's sends and receives in one exchange.
class Traffic {
 public:
  explicit Traffic(const Config& config);
  Traffic(const Config& config, const Exchange& exchange);

  /// Numbered in the order in which they are added.
  void add_receivers(const Receivers& receivers);
  void add_transfer(int source, int receivers, Index bytes);

  /// Summed over senders, so that a multicast counts once. If 0, the tiles need not sync.
  Index get_bytes_sent() const { return bytes_sent_; }
  /// For each tile, the cycles from the release of the sync until its own part is done; 0 if it has none.
  std::vector<Cycles> compute_busy_cycles() const;

 private:
  struct Group {
    Index first = 0;  ///< An index into tiles_.
    Index count = 0;
    Index bytes_per_cycle = 0;
    Cycles cycles = 0;
  };

  const Config* config_;
  std::vector<Group> groups_;
  std::vector<int> tiles_;
  std::vector<Cycles> sending_;
  std::vector<Cycles> kept_;  ///< The cycles of its receiver groups' data that a tile sends to itself.
  Index bytes_sent_ = 0;
};

/// The latency of an exchange that spans `islands` additional islands within a column, and `columns` additional
/// columns.
Cycles compute_exchange_latency(const Config& config, Index islands, Index columns);
/// The latency of an exchange among the first `tiles` tiles.
Cycles compute_exchange_latency(const Config& config, Index tiles);

/// Moves the bytes of one exchange.
class Delivery {
 public:
  Delivery(const Exchange& exchange, std::span<const Tile> tiles);

  void to_all(int threads) const;
  /// Different tiles may be served on different threads.
  void to_tile(int tile) const;

 private:
  /// The offsets that a group of receivers is sent.
  struct FilledRange {
    Index begin = 0;
    Index end = 0;
    bool has_gaps = false;
  };

  const Tile& get_tile(int tile) const;
  std::span<const Transfer* const> get_transfers(Index group) const;
  FilledRange compute_filled_range(Index group) const;
  std::byte* fill(Index group, Location buffer, const FilledRange& range) const;

  const Exchange& exchange_;
  std::span<const Tile> tiles_;
  std::vector<const Transfer*> sorted_;  ///< Sorted by receiver.
  std::vector<std::size_t> starts_;
  std::vector<std::vector<std::pair<Index, Address>>> buffers_;  ///< Each tile's receiver groups, and their buffers.
};
/// Copies one block between host addresses.
void copy_block(const StridedBlock& block, const std::byte* from, std::byte* to);

}  // namespace tilebench::ipu

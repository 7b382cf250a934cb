#include "models/ipu/exchange.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "models/base/parallel.hpp"

namespace tilebench::ipu {
namespace {

constexpr int island_tiles = 4;

bool are_pairs(const Receivers& receivers) {
  if (receivers.size() % 2 != 0) return false;
  for (std::size_t i = 0; i < receivers.size(); i += 2) {
    if ((receivers[i].tile ^ 1) != receivers[i + 1].tile) return false;
  }
  return true;
}

/// A minimum and a maximum.
struct ValueRange {
  Index min = std::numeric_limits<Index>::max();
  Index max = std::numeric_limits<Index>::min();

  void add(Index value) {
    min = std::min(min, value);
    max = std::max(max, value);
  }
};

/// The byte range that a block accesses, relative to its first element.
ValueRange compute_span(const StridedBlock& block, std::int32_t StridedBlock::Loop::* stride) {
  ValueRange span{0, block.run_bytes};
  for (const auto& loop : block.loops) (loop.*stride < 0 ? span.min : span.max) += Index{loop.count - 1} * loop.*stride;
  return span;
}

template <class Copy>
void for_each_run(const StridedBlock& block, const std::byte* from, std::byte* to, Copy copy) {
  const auto [inner, middle, outer] = block.loops;
  for (Index i = 0; i < outer.count; ++i) {
    for (Index j = 0; j < middle.count; ++j) {
      const std::byte* source = from + i * outer.from_stride + j * middle.from_stride;
      std::byte* target = to + i * outer.to_stride + j * middle.to_stride;
      for (Index k = 0; k < inner.count; ++k) copy(target + k * inner.to_stride, source + k * inner.from_stride);
    }
  }
}

}  // namespace

Traffic::Traffic(const Config& config) : config_(&config), sending_(config.tiles), kept_(config.tiles) {}

Traffic::Traffic(const Config& config, const Exchange& exchange) : Traffic(config) {
  for (const Receivers& receivers : exchange.receivers) add_receivers(receivers);
  for (const Transfer& transfer : exchange.transfers)
    add_transfer(transfer.source.tile, transfer.receivers, transfer.block.get_bytes());
}

void Traffic::add_receivers(const Receivers& receivers) {
  const Index rate = config_->exchange_bytes_per_cycle * (config_->pair_bonus && are_pairs(receivers) ? 2 : 1);
  groups_.push_back({std::ssize(tiles_), std::ssize(receivers), rate});
  for (const Location& receiver : receivers) tiles_.push_back(receiver.tile);
}

void Traffic::add_transfer(int source, int receivers, Index bytes) {
  Group& group = groups_.at(receivers);
  const Cycles cycles = ceil_div(bytes, group.bytes_per_cycle);
  const auto first = tiles_.begin() + group.first;
  const auto own = std::equal_range(first, first + group.count, source);
  const Index own_buffers = own.second - own.first;
  group.cycles += cycles;
  kept_.at(source) += own_buffers * cycles;
  if (own_buffers == group.count) return;
  sending_[source] += cycles;
  bytes_sent_ += bytes;
}

std::vector<Cycles> Traffic::compute_busy_cycles() const {
  std::vector<Cycles> busy(sending_.size());
  for (const Group& group : groups_) {
    for (Index i = 0; i < group.count; ++i) busy.at(tiles_[group.first + i]) += group.cycles;
  }
  ValueRange islands;
  ValueRange columns;
  for (int tile = 0; tile < std::ssize(busy); ++tile) {
    busy[tile] = std::max(busy[tile] - kept_[tile], sending_[tile]);
    if (busy[tile] == 0) continue;
    islands.add(tile % config_->column_tiles / island_tiles);
    columns.add(tile / config_->column_tiles);
  }
  if (bytes_sent_ == 0) return busy;
  const Cycles overhead = config_->exchange_setup_cycles +
                          compute_exchange_latency(*config_, islands.max - islands.min, columns.max - columns.min);
  for (Cycles& cycles : busy) cycles += cycles > 0 ? overhead : 0;
  return busy;
}

Cycles compute_exchange_latency(const Config& config, Index islands, Index columns) {
  return config.exchange_latency_cycles + islands * config.island_cycles + columns * config.column_cycles;
}

Cycles compute_exchange_latency(const Config& config, Index tiles) {
  return compute_exchange_latency(config, (std::min<Index>(tiles, config.column_tiles) - 1) / island_tiles,
                                  (tiles - 1) / config.column_tiles);
}

void copy_block(const StridedBlock& block, const std::byte* from, std::byte* to) {
  const auto copy_runs_of = [&](auto bytes) {
    for_each_run(block, from, to,
                 [=](std::byte* target, const std::byte* source) { std::memcpy(target, source, bytes); });
  };
  switch (block.run_bytes) {
    case 1:
      return copy_runs_of(std::integral_constant<std::size_t, 1>());
    case 2:
      return copy_runs_of(std::integral_constant<std::size_t, 2>());
    case 4:
      return copy_runs_of(std::integral_constant<std::size_t, 4>());
    default:
      return copy_runs_of(static_cast<std::size_t>(block.run_bytes));
  }
}

Delivery::Delivery(const Exchange& exchange, std::span<const Tile> tiles)
    : exchange_(exchange), tiles_(tiles), sorted_(exchange.transfers.size()), starts_(exchange.receivers.size() + 2) {
  for (const Transfer& transfer : exchange.transfers) ++starts_.at(transfer.receivers + 2);
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (const Transfer& transfer : exchange.transfers) sorted_[starts_[transfer.receivers + 1]++] = &transfer;
  if (exchange.transient.empty()) return;
  buffers_.resize(exchange.transient.size());
  for (Index group = 0; group < std::ssize(exchange.receivers); ++group) {
    for (const auto& [tile, address] : exchange.receivers[group]) buffers_.at(tile).emplace_back(group, address);
  }
}

const Tile& Delivery::get_tile(int tile) const {
  if (tile < 0 || tile >= std::ssize(tiles_))
    throw SimulationFault("a transfer names tile " + std::to_string(tile) + ", which holds no data");
  return tiles_[tile];
}

std::span<const Transfer* const> Delivery::get_transfers(Index group) const {
  return std::span(sorted_).subspan(starts_[group], starts_[group + 1] - starts_[group]);
}

Delivery::FilledRange Delivery::compute_filled_range(Index group) const {
  ValueRange written;
  Index bytes = 0;
  for (const Transfer* transfer : get_transfers(group)) {
    const ValueRange span = compute_span(transfer->block, &StridedBlock::Loop::to_stride);
    written.add(transfer->offset + span.min);
    written.add(transfer->offset + span.max);
    bytes += transfer->block.get_bytes();
  }
  return bytes == 0 ? FilledRange{} : FilledRange{written.min, written.max, bytes != written.max - written.min};
}

std::byte* Delivery::fill(Index group, Location buffer, const FilledRange& range) const {
  std::byte* first = get_tile(buffer.tile).get_bytes(buffer.address + range.begin, range.end - range.begin);
  for (const Transfer* transfer : get_transfers(group)) {
    const auto [min, max] = compute_span(transfer->block, &StridedBlock::Loop::from_stride);
    const std::byte* source =
        get_tile(transfer->source.tile).get_persistent_bytes(transfer->source.address + min, max - min);
    copy_block(transfer->block, source - min, first + (transfer->offset - range.begin));
  }
  return first;
}

void Delivery::to_all(int threads) const {
  parallel_for(std::ssize(exchange_.receivers), threads, [&](Index group) {
    const FilledRange range = compute_filled_range(group);
    const Index bytes = range.end - range.begin;
    // Transfers without gaps are assembled once, and copied as a whole to the other receivers.
    const std::byte* whole = nullptr;
    for (const Location& buffer : exchange_.receivers[group]) {
      if (whole == nullptr || range.has_gaps) {
        whole = fill(group, buffer, range);
      } else {
        std::memcpy(get_tile(buffer.tile).get_bytes(buffer.address + range.begin, bytes), whole, bytes);
      }
    }
  });
}

void Delivery::to_tile(int tile) const {
  for (const auto& [group, address] : buffers_[tile]) fill(group, {tile, address}, compute_filled_range(group));
}

}  // namespace tilebench::ipu

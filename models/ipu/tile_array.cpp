#include "models/ipu/tile_array.hpp"

#include <sys/mman.h>

#include <cstring>
#include <format>
#include <optional>

#include "models/base/parallel.hpp"

namespace tilebench::ipu {
namespace {

/// The byte that fills uninitialized SRAM: a NaN in every float type except fp8.
constexpr int poison = 0xFF;

}  // namespace

void TileArray::Unmap::operator()(std::byte* memory) const { munmap(memory, bytes); }

TileArray::TileArray(const Config& config, const Program& program, const ChipOptions& options)
    : config_(config), thread_count_(options.threads) {
  constexpr Index line_bytes = 64;
  std::vector<Index> sizes = program.data_bytes;
  while (sizes.size() > 1 && sizes.back() == 0) sizes.pop_back();
  if (std::ssize(sizes) > config.tiles)
    throw SimulationFault(std::format("the program uses {} tiles of {}", sizes.size(), config.tiles));

  std::vector<Index> starts{0};
  for (const Index size : sizes) {
    if (size + config.reserved_bytes > config.memory_bytes) {
      throw SimulationFault(std::format("tile {}: the program needs {} bytes of {}", starts.size() - 1,
                                        size + config.reserved_bytes, config.memory_bytes));
    }
    starts.push_back(starts.back() + round_up(program.persistent_bytes.at(starts.size() - 1), line_bytes));
  }
  const std::size_t total_bytes = starts.back() + line_bytes;
  void* memory = mmap(nullptr, total_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  memory_ = {static_cast<std::byte*>(memory), Unmap{total_bytes}};
  madvise(memory, total_bytes, MADV_HUGEPAGE);

  for (int tile = 0; tile < std::ssize(sizes); ++tile)
    tiles_.emplace_back(tile, std::span(memory_.get() + starts[tile], program.persistent_bytes[tile]), options.rounding,
                        options.seed);
  constexpr Index chunk_bytes = 8 << 20;
  parallel_for(ceil_div(starts.back(), chunk_bytes), options.threads, [&](Index i) {
    std::memset(memory_.get() + i * chunk_bytes, poison, std::min(chunk_bytes, starts.back() - i * chunk_bytes));
  });
}

void TileArray::run_exchange(const Exchange& exchange, const Label& label, ExecutionProfile& profile) {
  const Traffic traffic(config_, exchange);
  if (traffic.get_bytes_sent() > 0)
    profile.record_exchange(label, config_.sync_cycles, traffic.compute_busy_cycles(), traffic.get_bytes_sent());
  if (exchange.transient.empty()) {
    Delivery(exchange, tiles_).to_all(thread_count_);
  } else {
    deferred_exchange_ = &exchange;
  }
}

void TileArray::receive_transient_data(const Delivery& delivery, int tile) {
  thread_local std::vector<std::byte> buffer;
  const auto [start, end] = deferred_exchange_->transient[tile];
  if (std::ssize(buffer) < end - start) buffer.resize(end - start);
  std::fill_n(buffer.begin(), end - start, std::byte{poison});
  tiles_[tile].set_transient(start, std::span(buffer).first(end - start));
  delivery.to_tile(tile);
}

void TileArray::run_compute_set(const ComputeSet& compute_set, const Label& label, ExecutionProfile& profile) {
  std::optional<Delivery> delivery;
  if (deferred_exchange_ != nullptr) delivery.emplace(*deferred_exchange_, tiles_);
  std::vector<std::vector<const Vertex*>> vertices_by_tile(tiles_.size());
  for (const auto& [tile, vertex] : compute_set) vertices_by_tile.at(tile).push_back(vertex.get());

  std::vector<Cycles> cycles(tiles_.size());
  parallel_for(std::ssize(tiles_), compute_set.size() > 1 ? thread_count_ : 1, [&](Index tile) {
    if (delivery) receive_transient_data(*delivery, static_cast<int>(tile));
    if (!vertices_by_tile[tile].empty()) cycles[tile] = config_.compute_setup_cycles;
    for (const Vertex* vertex : vertices_by_tile[tile]) {
      cycles[tile] += vertex->measure_cycles(tiles_[tile], config_);
      vertex->compute(tiles_[tile]);
    }
    tiles_[tile].set_transient(0, {});
  });
  deferred_exchange_ = nullptr;
  profile.record_local_step(label, cycles);
}

}  // namespace tilebench::ipu

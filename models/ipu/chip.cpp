#include "models/ipu/chip.hpp"

#include <format>

#include "models/platform/payload.hpp"

namespace tilebench::ipu {

Chip::Chip(const sc_core::sc_module_name& name, const Config& config)
    : sc_module(name), config_(config), clock_(config.clock_mhz) {
  using SC_CURRENT_USER_MODULE = Chip;
  sram_socket.register_b_transport(this, &Chip::transport);
  sram_socket.register_transport_dbg(this, &Chip::transport_debug);
  SC_METHOD(advance);
  sensitive << started_;
}

void Chip::load(const Program& program, const ChipOptions& options) {
  if (is_running_) throw std::logic_error("a program was loaded while the chip was running");
  tile_array_.emplace(config_, program, options);
  program_ = &program;
  options_ = options;
}

void Chip::start() {
  if (is_running_ || !tile_array_) throw std::logic_error("the chip was started while running, or without a program");
  profile_.emplace(config_.tiles, options_.trace, tile_array_->get_tiles().size());
  is_running_ = true;
  next_step_ = 0;
  error_ = nullptr;
  started_.notify(sc_core::SC_ZERO_TIME);
}

const ExecutionProfile& Chip::result() const {
  if (error_) std::rethrow_exception(error_);
  if (is_running_ || !profile_) throw std::logic_error("the chip has not finished a run");
  return *profile_;
}

std::byte* Chip::get_bytes(Location location, Index count) const {
  const std::span<const Tile> tiles = tile_array_.value().get_tiles();
  if (location.tile < 0 || location.tile >= std::ssize(tiles))
    throw SimulationFault(std::format("tile {} holds no data of the loaded program", location.tile));
  return tiles[location.tile].get_bytes(location.address, count);
}

// Runs one step, and sleeps until its last tile has finished. The profile holds each tile's own timeline.
void Chip::advance() {
  if (!is_running_) return;
  if (next_step_ == 0) start_time_ = sc_core::sc_time_stamp();
  if (error_ || next_step_ == program_->steps.size()) {
    is_running_ = false;
    done_.notify(sc_core::SC_ZERO_TIME);
    return;
  }
  try {
    run_step(next_step_++);
  } catch (...) {
    error_ = std::current_exception();
  }
  next_trigger(clock_.compute_delay(start_time_, profile_->cycles));
}

void Chip::run_step(std::size_t step) {
  const Label& label = program_->steps[step].label;
  const Step::Work& work = program_->get_work(step);
  if (const auto* compute_set = std::get_if<ComputeSet>(&work)) {
    tile_array_->run_compute_set(*compute_set, label, *profile_);
  } else if (const auto* exchange = std::get_if<Exchange>(&work)) {
    tile_array_->run_exchange(*exchange, label, *profile_);
  } else {
    profile_->record_host_transfer(label, request_host_transfer(std::get<HostTransfer>(work).id));
  }
}

Cycles Chip::request_host_transfer(std::uint32_t id) {
  tlm::tlm_generic_payload payload;
  prepare(payload, tlm::TLM_WRITE_COMMAND, 0, std::as_writable_bytes(std::span(&id, 1)));
  sc_core::sc_time delay;
  if (host_socket.size() > 0) host_socket->b_transport(payload, delay);
  if (!payload.is_response_ok())
    throw SimulationFault(std::format("host transfer {} failed: {}", id, payload.get_response_string()));
  return clock_.to_cycles(delay);
}

void Chip::transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  delay += clock_.to_time(ceil_div(transport_debug(payload), config_.exchange_bytes_per_cycle));
}

unsigned Chip::transport_debug(tlm::tlm_generic_payload& payload) {
  const std::uint64_t tile = payload.get_address() / tile_stride;
  const bool has_tile = tile_array_ && tile < tile_array_->get_tiles().size();
  return serve_from_memory(payload, tile * tile_stride,
                           has_tile ? tile_array_->get_tiles()[tile].get_memory() : std::span<std::byte>());
}

}  // namespace tilebench::ipu

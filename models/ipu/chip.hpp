// An IPU as a SystemC module. Timed: every vertex, exchange and sync of a program. Approximated: a vertex takes the
// cycles of its formula, and an exchange ends on all tiles at once. Left out: links between chips and instruction
// fetch.
#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <exception>
#include <optional>

#include "models/ipu/tile_array.hpp"
#include "models/platform/clock.hpp"

namespace tilebench::ipu {

class Chip : public sc_core::sc_module {
 public:
  /// The SRAM of tile t starts at the address t * tile_stride of sram_socket.
  static constexpr std::uint64_t tile_stride = std::uint64_t{1} << 28;

  /// Into the SRAM that the loaded program uses, at exchange.bytes_per_cycle. It may be left unbound.
  tlm_utils::simple_target_socket_optional<Chip> sram_socket{"sram_socket"};
  /// At each HostTransfer step, the chip writes the 32-bit id to address 0 and stalls for the annotated delay. The
  /// target must not call wait(). It may be left unbound if no program has such a step.
  tlm_utils::simple_initiator_socket_optional<Chip> host_socket{"host_socket"};

  Chip(const sc_core::sc_module_name& name, const Config& config);

  /// Poisons the SRAM. Throws SimulationFault if `program` does not fit. `program` must outlive the run.
  void load(const Program& program, const ChipOptions& options = {});
  /// Starts the loaded program at its first step. The chip must be idle.
  void start();
  /// Notified when the program has ended or faulted.
  const sc_core::sc_event& done_event() const { return done_; }
  /// The profile of the last run. Rethrows the exception that ended it, if any.
  const ExecutionProfile& result() const;

  /// Direct access to SRAM, which takes no simulated time.
  std::byte* get_bytes(Location location, Index count) const;
  int get_thread_count() const { return options_.threads; }

 private:
  void advance();
  void run_step(std::size_t step);
  Cycles request_host_transfer(std::uint32_t id);
  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  unsigned transport_debug(tlm::tlm_generic_payload& payload);

  Config config_;
  Clock clock_;
  sc_core::sc_event started_{"started"};
  sc_core::sc_event done_{"done"};

  const Program* program_ = nullptr;
  ChipOptions options_;
  std::optional<TileArray> tile_array_;
  std::optional<ExecutionProfile> profile_;
  bool is_running_ = false;
  std::size_t next_step_ = 0;
  sc_core::sc_time start_time_;
  std::exception_ptr error_;
};

}  // namespace tilebench::ipu

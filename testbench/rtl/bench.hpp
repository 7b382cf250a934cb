// One engine with a driver on its registers, a memory that stalls on its lanes, and a monitor.
#pragma once

#include <optional>

#include "models/base/random.hpp"
#include "testbench/rtl/monitor.hpp"

namespace tilebench::engine {

/// The handshake corner cases that a test case reached.
struct BusEvents {
  bool read_stalled = false, write_stalled = false, partial_grant = false, long_stall = false, partial_word = false;
  bool queued = false, poked = false, reset_when_busy = false, reset_when_requesting = false;
};

/// Grants and pauses depend only on the case and the cycle, so two engines that act alike are treated alike.
class EngineBench {
 public:
  /// Resets the engine. All arguments must outlive the bench.
  EngineBench(pulp::Accelerator& engine, const Geometry& geometry, const Case& test, const TestVector& test_vector);

  /// Runs one cycle, unless the case is over.
  void step();
  bool is_over() const { return violation_ || quiet_cycles_ == watched_after_end; }

  const std::optional<Violation>& get_violation() const { return violation_; }
  const BusEvents& get_events() const { return events_; }
  /// The requests of the coming cycle.
  const pulp::AcceleratorPorts& get_ports() const { return ports_; }
  /// True if the engine raised its event in the last cycle.
  bool is_done() const { return done_; }
  /// Cycles from the first trigger to the last event.
  Cycles get_cycles() const { return last_done_ - first_trigger_; }

 private:
  static constexpr int watched_after_end = 8;

  template <class Action>
  void run_guarded(Action action);
  void start_over();
  void run_cycle();
  bool drive_registers(bool queue_is_full);
  void serve_lanes();
  bool is_job_rejected(int lane) const;

  pulp::Accelerator& engine_;
  const Geometry& geometry_;
  const Case& test_;
  const TestVector& test_vector_;
  Random random_;
  BenchMemory memory_;
  std::optional<Monitor> monitor_;
  pulp::AcceleratorPorts ports_;
  EngineJob registers_;  ///< The driver's shadow copy of the job registers.
  std::size_t next_job_ = 0;
  int pause_ = 0, stalled_cycles_ = 0, quiet_cycles_ = 0;
  Cycles cycle_ = 0, first_trigger_ = 0, last_done_ = 0;
  bool done_ = false;
  BusEvents events_;
  std::optional<Violation> violation_;
};

}  // namespace tilebench::engine

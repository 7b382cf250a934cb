// Monitors one engine's ports and registers, and checks them against the contract and the reference.
#pragma once

#include "models/pulp/accelerator.hpp"
#include "testbench/rtl/test_vector.hpp"

namespace tilebench::engine {

/// `kind` is wrong-value, out-of-bounds, protocol, hang or assertion.
struct Violation : std::runtime_error {
  Violation(std::string of_kind, Cycles in_cycle, const std::string& what)
      : std::runtime_error(what), kind(std::move(of_kind)), cycle(in_cycle) {}

  std::string kind;
  Cycles cycle;
};

/// What one lane requests in one cycle. Bits that do not matter are zero.
struct PortRequest {
  PortRequest(const pulp::AcceleratorPorts& ports, int lane);

  std::string format_request() const;
  bool operator==(const PortRequest&) const = default;

  bool valid = false, write = false;
  std::uint32_t address = 0, byte_mask = 0, data = 0;
};

/// Every check throws Violation on failure.
class Monitor {
 public:
  explicit Monitor(const TestVector& test_vector)
      : test_vector_(test_vector), written_in_(test_vector.memory.bytes.size(), -1) {}

  int get_pending_count() const { return triggered_ - finished_; }
  int get_finished_count() const { return finished_; }

  void record_trigger() { ++triggered_; }
  void check_access(Cycles cycle, const PortRequest& request);
  /// `before` has the grants of this cycle, and `after` the requests of the next.
  static void check_held(Cycles cycle, const pulp::AcceleratorPorts& before, const pulp::AcceleratorPorts& after);
  /// In the cycle of its event, a job may count as finished already.
  void check_counts(Cycles cycle, std::uint32_t pending_register, std::uint32_t finished_register, bool done) const;
  void record_job_done(Cycles cycle, const BenchMemory& memory);

 private:
  const TestVector& test_vector_;
  std::vector<Cycles> written_in_;  ///< The cycle of the last write to each byte.
  int triggered_ = 0, finished_ = 0;
};

}  // namespace tilebench::engine

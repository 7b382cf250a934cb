// Calls a compiled kernel on one shape at a time, and checks each call.
#pragma once

#include "testbench/kernel/monitor.hpp"
#include "testbench/kernel/shapes.hpp"

namespace tilebench::pulp {

class KernelBench {
 public:
  /// A `cycle_limit` of 0 gives each shape one that suits its size.
  KernelBench(const UserProgram& program, const ClusterConfig& cluster, std::uint64_t seed, Cycles cycle_limit);

  /// True if L1 holds the operands, with unused memory around each.
  bool fits(const MatmulShape& shape) const;
  Findings run(const MatmulShape& shape, const HostServices::Print& print = {});

 private:
  KernelOperands place_operands(const MatmulShape& shape) const;
  std::vector<float> write_stimulus(const PlacedMatrix& matrix, Index depth);
  std::optional<Finding> find_first_wrong_value(const PlacedMatrix& c, const std::vector<double>& expected,
                                                const AccessMonitor& monitor) const;

  const UserProgram& program_;
  int cores_;
  std::uint64_t seed_;
  Cycles cycle_limit_;
  AddressRange heap_;
  AddressRange operand_space_;
  Machine machine_;
};

}  // namespace tilebench::pulp

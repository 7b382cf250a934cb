#pragma once

#include <set>

#include "kernels/pulp/dense/target.hpp"
#include "kernels/pulp/runtime/host_services.hpp"

namespace tilebench::pulp {

/// The program that PULP plans emit into: an ELF image, and the descriptors and indices that it interprets.
/// Run with an empty list of tensors, it only measures time, on zeros.
struct ClusterProgram final : Executable {
  struct Initializer {
    Address address;
    std::vector<std::byte> bytes;
  };

  ClusterConfig cluster;
  std::shared_ptr<const Image> image;
  std::function<std::unique_ptr<Accelerator>()> make_engine;  ///< Empty if the program uses no engine.

  std::vector<Initializer> initializers;
  std::vector<Address> tensor_addresses;  ///< Indexed by TensorId.
  std::set<TensorId> outputs;
  Address scratch_address = 0;  ///< L1 is poisoned from here to its end.
  AddressRange l2_heap;

  std::vector<std::string> passes;  ///< One name for each ACTIVITY_STEP_END that core 0 marks.
  Cycles cycle_limit = RunOptions{}.cycle_limit;
  Index peak_l1_bytes = 0;
  CounterValues counters;  ///< The counters that do not depend on the run.

  void write(Address address, std::span<const std::byte> bytes) {
    if (!bytes.empty()) initializers.push_back({address, {bytes.begin(), bytes.end()}});
  }
  template <class Value>
  void write_value(Address address, const Value& value) {
    write(address, std::as_bytes(std::span(&value, 1)));
  }

  void add_chip(Platform& platform) const override;
  Timing run(Platform& platform, int chip_index, Tensors& tensors, const ExecutionOptions& options) const override;
  /// Runs on a new platform, without tensors.
  Cycles measure_cycles() const;
};

}  // namespace tilebench::pulp

#include "kernels/pulp/dense/cluster_program.hpp"

#include "kernels/pulp/dense/run_timing.hpp"
#include "models/platform/platform.hpp"
#include "models/pulp/soc.hpp"

namespace tilebench::pulp {

void ClusterProgram::add_chip(Platform& platform) const {
  platform.add_chip<Soc>(cluster, make_engine ? make_engine() : nullptr);
}

Timing ClusterProgram::run(Platform& platform, int chip_index, Tensors& tensors,
                           const ExecutionOptions& options) const {
  Machine machine(platform, chip_index);
  machine.load(*image);
  for (const auto& [address, bytes] : initializers) machine.write(address, bytes);
  if (!tensors.empty())
    machine.fill(scratch_address, PULP_L1_BASE + cluster.l1.size_bytes - scratch_address, std::byte{0x7F});
  for (std::size_t id = 0; id < tensors.size(); ++id) machine.write(tensor_addresses.at(id), tensors[id].get_bytes());

  HostServices services(machine, {}, l2_heap);
  const RunResult result = machine.run({.cycle_limit = cycle_limit,
                                        .trace = options.trace,
                                        .activity_names = get_activity_names(),
                                        .host_call = std::ref(services)});
  for (const TensorId id : outputs) {
    if (!tensors.empty()) machine.read(tensor_addresses[id], tensors[id].get_bytes());
  }

  Timing timing = compute_timing(result, passes);
  timing.peak_bytes = peak_l1_bytes;
  timing.capacity_bytes = cluster.l1.size_bytes;
  timing.counters.insert_range(counters);
  return timing;
}

Cycles ClusterProgram::measure_cycles() const {
  Tensors no_tensors;
  return run_executable(*this, no_tensors).cycles;
}

}  // namespace tilebench::pulp

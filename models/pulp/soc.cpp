#include "models/pulp/soc.hpp"

namespace tilebench::pulp {

Soc::Soc(const sc_core::sc_module_name& name, Router& system_router, std::uint64_t base, const ClusterConfig& config,
         std::shared_ptr<Accelerator> engine)
    : sc_module(name),
      cluster("cluster", config, engine.get(), Cluster::Process::method),
      l2("l2", config.l2.size_bytes, cluster.get_clock().to_time(config.l2.latency_cycles)),
      engine_(std::move(engine)) {
  cluster.soc_socket.bind(router_.target_socket);
  router_.map_range(PULP_L2_BASE, config.l2.size_bytes, l2.socket);
  router_.map_range(PULP_STDOUT, 1, console.socket);
  system_router.map_range(base + PULP_L1_BASE, config.l1.size_bytes, cluster.l1_socket, PULP_L1_BASE);
  system_router.map_range(base + PULP_L2_BASE, config.l2.size_bytes, router_.target_socket, PULP_L2_BASE);
}

}  // namespace tilebench::pulp

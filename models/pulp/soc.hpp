#pragma once

#include "models/platform/mailbox.hpp"
#include "models/platform/memory.hpp"
#include "models/platform/router.hpp"
#include "models/pulp/cluster.hpp"

namespace tilebench::pulp {

/// A PULP chip for Platform::add_chip: a cluster with its L2 and console.
class Soc : public sc_core::sc_module {
 public:
  Cluster cluster;
  Memory l2;
  Mailbox console{"console"};

  /// Maps L1 and L2 into `system_router`, at `base` plus the addresses that programs use.
  Soc(const sc_core::sc_module_name& name, Router& system_router, std::uint64_t base, const ClusterConfig& config,
      std::shared_ptr<Accelerator> engine = nullptr);

 private:
  Router router_{"router"};
  std::shared_ptr<Accelerator> engine_;
};

}  // namespace tilebench::pulp

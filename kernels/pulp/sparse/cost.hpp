// The cost model of device/csr.c.
#pragma once

#include "kernels/pulp/sparse/pass.hpp"

namespace tilebench::pulp::sparse {

struct CsrCost {
  double cycles = 0;
  double compute = 0;   ///< The mean over the cores.
  double dma_wait = 0;  ///< Cycles in which only the DMA works.
  double instructions = 0;
  double l1_accesses = 0;
  double bytes_in = 0;
  double bytes_out = 0;

  CsrCost& operator+=(const CsrCost& other);
};

CsrCost estimate_stage_cost(const PlanningContext& context, const CsrPass& pass, const StagePlan& stage);
/// Includes the instruction cache misses of the first fetch.
CsrCost estimate_pass_cost(const PlanningContext& context, const CsrPass& pass);
/// The cycles of a program outside its passes.
double estimate_startup_cycles(const PlanningContext& context);

}  // namespace tilebench::pulp::sparse

// The work of `tilebench inspect`: the layers of a scenario or a model, without planning them.
#pragma once

#include "sim/scenario/scenario.hpp"

namespace tilebench {

struct LayerSummary {
  std::string name;
  std::string op;
  Index macs = 0;  ///< The MACs of the forward pass, including pruned weights and a convolution's padding.
  std::optional<MatmulShape> shape{};  ///< The shape of its first matmul.
  std::string note{};
};

struct Inspection {
  std::vector<LayerSummary> layers;
  std::vector<std::string> notes;
};

Inspection inspect_scenario(const Scenario& scenario);

}  // namespace tilebench

// A layer in typed form, which is all that the rest of tilebench sees of a scenario's keys.
#pragma once

#include "kernels/ir/graph.hpp"
#include "sim/scenario/run_options.hpp"

namespace tilebench {

struct Layer {
  std::string name;
  std::string op;
  std::map<std::string, std::string> keys{};  ///< As text, for results and replay commands only.
  LayerOptions options{};
  Graph graph{};
  Workload workload{};    ///< lower_graph(graph), with the option `partials`.
  NamedTensors inputs{};  ///< Values that came with the layer, such as those of --weights.

  /// Null unless the layer is a sparse product.
  const SparseFcLayer* find_sparse_op() const;
};

/// Keys that the op does not have are ignored: the scenario's reader has validated them.
Layer build_layer(const Settings& settings);
/// A product of an imported model as a layer of its own. `settings` can set its element type, its passes and the common
/// options; any other key of the op is an InputError.
Layer build_imported_layer(const Node& node, Settings settings);
/// For the strategy "dense": the sparse layer with all of its zeros stored.
Layer build_dense_layer(const Layer& sparse_layer);

}  // namespace tilebench

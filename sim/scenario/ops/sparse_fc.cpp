#include "kernels/ops/sparse_fc.hpp"

#include <algorithm>
#include <limits>

#include "kernels/tensor/patterns.hpp"
#include "models/base/text.hpp"
#include "sim/import/tensor_conversion.hpp"
#include "sim/scenario/keys.hpp"
#include "sim/sparse_files/sparse_file.hpp"

namespace tilebench {
namespace {

constexpr Index max_block = 1024;
constexpr Index max_run = 1024;

void read_n_of_m(const Settings& settings, PatternSpec& spec) {
  const auto numbers = split(settings.get_string("pattern"), ':');
  spec.kind = PatternSpec::Distribution::n_of_m;
  spec.kept = parse_integer(numbers.front()).value_or(0);
  spec.run = parse_integer(numbers.back()).value_or(0);
  if (numbers.size() != 2 || spec.kept < 1 || spec.kept > spec.run || spec.run > max_run) {
    settings.reject("pattern", std::format("N:M needs 1 <= N <= M <= {}, as in 2:4", max_run));
  }
  if (settings.has("density")) settings.reject("density", "an N:M pattern has the density N/M; leave it out");
}

PatternSpec read_spec(const Settings& settings) {
  const MatmulShape shape = read_shape(settings);
  PatternSpec spec{.groups = shape.groups, .rows = shape.n, .columns = shape.k};
  if (settings.get_string("pattern").contains(':')) {
    read_n_of_m(settings, spec);
  } else {
    const std::vector<std::string> kinds{"random", "block", "skewed"};
    const std::string& kind = kinds[settings.get_choice("pattern", kinds)];
    if (kind == "skewed") spec.kind = PatternSpec::Distribution::skewed;
    if (kind == "block") spec.block = 16;
  }
  spec.density = settings.get_double("density", spec.density, 0, 1);
  spec.block = settings.get_integer("block", spec.block, 1, max_block);
  spec.seed = read_seed(settings);
  return spec;
}

SparseMatrix read_pruned_weights(const Settings& settings) {
  for (const char* key : {"density", "pattern"}) {
    if (settings.has(key)) settings.reject(key, "the weights file gives the pattern; leave one of them out");
  }
  SparseMatrix matrix = read_sparse_matrix(settings.get_string("weights"));
  if (settings.has("block")) return pad_to_blocks(matrix, settings.get_integer("block", 1, 1, max_block));
  matrix.pattern.block = detect_block_edge(matrix.pattern);
  return matrix;
}

Index read_sparse_batch(const Settings& settings, const SparsePattern& pattern) {
  if (settings.get_integer("groups", pattern.groups, 1, max_dimension) != pattern.groups) {
    settings.reject("groups", std::format("the weights have {}", pattern.groups));
  }
  if (!settings.has("shape")) return settings.get_integer("batch", 1, 1, max_dimension);
  const MatmulShape shape = read_shape(settings);
  if (shape.k != pattern.columns || shape.n != pattern.rows) {
    settings.reject("shape", std::format("the weights have {} inputs and {} outputs", pattern.columns, pattern.rows));
  }
  return settings.get_integer("batch", shape.m, 1, max_dimension);
}

void read_sparse_passes(const Settings& settings, SparseFcLayer& layer) {
  auto names = split(to_lowercase(settings.get_string("passes")), ',');
  layer.dense_grad_weights = std::erase(names, dense_gradient_pass) > 0;
  if (names.empty()) {
    layer.passes.forward = false;
    return;
  }
  Settings shared = settings;
  if (layer.dense_grad_weights) shared.set("passes", {join(names, ","), settings.get_entries().at("passes").origin});
  layer.passes = read_passes(shared);
}

LayerGraph build_sparse_fc(const Settings& settings, const LayerOptions& options) {
  SparseFcLayer sparse{.type = read_dtype(settings), .bias = settings.get_bool("bias")};
  read_sparse_passes(settings, sparse);
  const bool from_file = settings.has("weights");
  SparseMatrix matrix =
      from_file ? read_pruned_weights(settings) : SparseMatrix{generate_pattern(read_spec(settings)), {}};
  sparse.batch = read_sparse_batch(settings, matrix.pattern);
  sparse.pattern = std::make_shared<const SparsePattern>(std::move(matrix.pattern));

  LayerGraph layer{make_product_graph(Node(sparse))};
  const Workload& workload = *layer.graph.find_single_product()->workload;
  if (const auto w = workload.find("w"); w && from_file)
    layer.inputs["w"] =
        convert_input(matrix.values, workload.tensors[*w], options.scale, settings.get_string("weights"));
  return layer;
}

}  // namespace

OpDefinition define_sparse_fc_op() {
  auto options = select_shared_keys({"shape", "groups", "bias", "passes", "learning-rate", "weights", "batch"});
  options.push_back({"density", "D", "sparse-fc: the share of the weights that is kept, as 0.1 (default) or 1/16"});
  options.push_back({"block", "B", "sparse-fc: weights are kept in squares of this edge"});
  options.push_back({"pattern", "random|block|skewed|N:M", "sparse-fc: how the kept weights are drawn"});
  return {"sparse-fc", "A fully-connected layer with pruned weights", options, build_sparse_fc};
}

}  // namespace tilebench

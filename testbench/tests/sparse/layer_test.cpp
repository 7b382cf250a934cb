#include "models/base/files.hpp"
#include "sim/api/evaluate.hpp"
#include "support/test.hpp"

using namespace tilebench;
using test::ContainsSubstring;

namespace {

Layer build_sparse_layer(Settings settings) {
  settings.set("op", {"sparse-fc"});
  return build_layer(settings);
}

}  // namespace

TEST_CASE("Utilization stays within 0..1 at 1:4 sparsity and with no entries") {
  const MachineSpec machine = load_machine("ipu-gc200", {{"tiles", "16"}});
  Settings settings{{"shape", "8x32x16"}, {"passes", "fwd,grad-input,grad-weights,update"}, {"bias", "true"}};
  const bool is_empty = GENERATE(false, true);
  settings.set(is_empty ? "density" : "pattern", {is_empty ? "0" : "1:4"});
  settings.set("sparsity", {GENERATE("dynamic", "static")});
  const Layer layer = build_sparse_layer(settings);
  for (const std::string& strategy : list_default_strategies(machine, layer)) {
    const Result result = evaluate({.machine = machine, .layer = layer, .strategy = strategy, .rounding = true}).result;
    CAPTURE(strategy, result.reason);
    CHECK(result.status == Status::pass);
    CHECK(result.macs == (is_empty ? 0 : 3 * 8 * 8 * 16));
    CHECK((result.utilization >= 0 && result.utilization <= 1));
  }
}

TEST_CASE("A weights file gives the layer its pattern, its values and its blocks") {
  const TemporaryDirectory directory;
  const std::string path = (directory.get_path() / "w.smtx").string();
  write_file(path, "4, 8, 16\n0 4 8 12 16\n4 5 6 7 4 5 6 7 4 5 6 7 4 5 6 7\n");
  const Layer layer = build_sparse_layer({{"weights", path}, {"batch", "3"}});
  CHECK(layer.workload.pattern->block == 4);
  CHECK(layer.workload.count_macs() == 3 * 16);
  CHECK(layer.inputs.at("w").to_doubles() == std::vector<double>(16, 1));
  const Layer dense = build_dense_layer(layer);
  CHECK(dense.inputs.at("w").get_shape() == Shape{4, 8});
  CHECK(dense.inputs.at("w").at(3) + 2 * dense.inputs.at("w").at(4) == 2);
  CHECK(build_sparse_layer({{"weights", path}, {"block", "8"}}).workload.pattern->get_nonzero_count() == 32);
  CHECK_THROWS_WITH(build_sparse_layer({{"weights", path}, {"density", "0.5"}}),
                    ContainsSubstring("gives the pattern"));
  CHECK_THROWS_WITH(build_sparse_layer({{"weights", path}, {"shape", "1x4x8"}}),
                    ContainsSubstring("8 inputs and 4 outputs"));
}

TEST_CASE("The dense weight gradient runs as a pass, alone or with the others") {
  const MachineSpec machine = load_machine("ipu-gc200", {{"tiles", "16"}});
  const Layer layer =
      build_sparse_layer({{"shape", "8x32x16"}, {"passes", GENERATE("grad-weights-dense", "fwd, grad-weights-dense")}});
  const Evaluation evaluation = evaluate({machine, layer});
  CHECK(evaluation.result.status == Status::pass);
  CHECK(evaluation.outputs.at("dw_dense").get_shape() == Shape{16, 32});
}

TEST_CASE("Keys that contradict each other are refused") {
  CHECK_THROWS_WITH(build_sparse_layer({{"shape", "8x8x8"}, {"pattern", "5:4"}}), ContainsSubstring("N:M needs"));
  CHECK_THROWS_WITH(build_sparse_layer({{"shape", "8x8x8"}, {"pattern", "2:4"}, {"density", "0.1"}}),
                    ContainsSubstring("density N/M"));
  CHECK_THROWS_AS(build_sparse_layer({{"shape", "8x8x8"}, {"pattern", "skewd"}}), InputError);
  CHECK_THROWS_AS(build_sparse_layer({{"shape", "8x8x8"}, {"density", "1.5"}}), InputError);
}

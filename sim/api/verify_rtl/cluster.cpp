
#include "models/base/random.hpp"
#include "sim/api/verify_rtl/verification.hpp"

namespace tilebench::engine {
namespace {

struct ClusterCase {
  std::string strategy;
  Settings layer;

  std::string get_name() const {
    return std::format("{} {} {} from {}, {}", layer.get_string("op"), layer.get_string("shape"),
                       layer.get_string("dtype"), layer.get_string("placement"), strategy);
  }
};

std::vector<ClusterCase> list_cluster_cases(const Geometry& geometry, std::uint64_t seed) {
  Random random(seed, 1);
  const auto shape = [&](Index min, Index max) {
    const Index m = random.next_between(min, max), k = random.next_between(min, max), n = random.next_between(min, max);
    return Shape{m, k, n};
  };
  std::vector<ClusterCase> cases;
  const auto add = [&](const char* strategy, const char* op, Shape sizes, const char* type,
                       const char* placement) -> Settings& {
    Settings layer{{"op", op}, {"dtype", type}, {"placement", placement}};
    layer.set_integers("shape", std::move(sizes), "");
    layer.set_integers("seed", {static_cast<Index>(seed)}, "");
    return cases.emplace_back(ClusterCase{strategy, layer}).layer;
  };
  for (const char* type : {"int8", "fp16"}) add("engine", "matmul", {1, 1, 1}, type, "l2");
  for (const char* type : {"int8", "fp16"}) {
    add("engine", "fc", shape(2, 40), type, "l2")
        .override_with({{"bias", "true"}, {"passes", "fwd,grad-input,grad-weights"}});
    add("engine", "matmul", shape(17, 60), type, "l1").override_with({{"accumulate", "true"}});
    add("engine=shared,balance=60", "matmul", shape(50, 90), type, "l2");
  }
  // The large layers shrink with the array, or a small one would take long.
  const int rows = std::min(geometry.rows, 8), cols = std::min(geometry.cols, 8);
  add("engine", "matmul", {12 * rows, 192, 12 * cols}, "fp16", "l1");
  add("engine", "matmul", {16 * rows + 2, 600, 16 * cols + 2}, "fp16", "l2");
  return cases;
}

Result run_layer(const VerifyRequest& request, const ClusterCase& test, const Settings& engine_options) {
  Settings settings = test.layer;
  settings.override_with(engine_options);
  const Layer layer = build_layer(settings);
  return evaluate({.machine = request.machine, .layer = layer, .strategy = test.strategy, .rounding = true}).result;
}

std::optional<CosimMismatch> compare_results(const Result& model, const Result& rtl, bool lockstep) {
  const bool model_fails = model.status == Status::fail, rtl_fails = rtl.status == Status::fail;
  if (model_fails && rtl_fails)
    return CosimMismatch{"cluster", "reference", 0,
                         "both engines fail, which points to the driver or the reference: " + rtl.reason};
  if (rtl_fails) return CosimMismatch{"cluster", "rtl", 0, "the RTL is the odd one out: " + rtl.reason};
  if (model_fails) return CosimMismatch{"cluster", "model", 0, "the model is the odd one out: " + model.reason};
  if (!lockstep || model.timing->cycles == rtl.timing->cycles) return std::nullopt;
  return CosimMismatch{"timing", "unknown", std::min(model.timing->cycles, rtl.timing->cycles),
                       std::format("the cluster takes {} cycles with the RTL and {} with the model", rtl.timing->cycles,
                                   model.timing->cycles)};
}

/// Returns the file's name, if it could be written.
std::string record_waveform(const VerifyRequest& request, const ClusterCase& test, Settings rtl_options,
                            Verification& verification) try {
  if (request.waveform.empty()) return "";
  rtl_options.set("waveform", {request.waveform.string()});
  run_layer(request, test, rtl_options);
  return request.waveform.string();
} catch (const InputError& error) {
  verification.notes.push_back(std::format("no waveform: {}", error.what()));
  return "";
}

}  // namespace

void verify_in_cluster(const VerifyRequest& request, Verification& verification) {
  Settings rtl_options{{"engine", "rtl"}};
  if (!request.rtl_directory.empty()) rtl_options.set("rtl", {request.rtl_directory});
  for (const ClusterCase& test : list_cluster_cases(verification.geometry, request.seed)) {
    const Result model = run_layer(request, test, {{"engine", "model"}});
    if (model.status == Status::infeasible) {
      verification.notes.push_back(std::format("{} is left out: {}", test.get_name(), model.reason));
      continue;
    }
    const Result rtl = run_layer(request, test, rtl_options);
    const std::optional<CosimMismatch> mismatch = compare_results(model, rtl, request.lockstep);
    const std::string& replay = mismatch && mismatch->odd_one_out == "model" ? model.replay : rtl.replay;
    verification.tests.push_back({"cluster", test.get_name(), mismatch, replay});
    if (mismatch) {
      verification.failures.push_back({*mismatch, test.layer.get_string("shape"), replay,
                                       record_waveform(request, test, rtl_options, verification)});
      return;
    }
    verification.cycles.push_back({test.get_name(), model.timing->cycles, rtl.timing->cycles});
  }
}

}  // namespace tilebench::engine

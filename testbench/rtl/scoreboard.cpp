#include "testbench/rtl/scoreboard.hpp"

#include <bit>

namespace tilebench::engine {
namespace {

struct Divergence {
  Cycles cycle;
  std::string what;
};

/// Before `cycle` runs.
std::optional<Divergence> compare_ports(const EngineBench& model, const EngineBench& rtl, Cycles cycle) {
  if (model.is_done() != rtl.is_done())
    return Divergence{cycle - 1, std::format("only the {} raises done_o", rtl.is_done() ? "RTL" : "model")};
  for (std::uint32_t rest = model.get_ports().requests | rtl.get_ports().requests; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    if (const PortRequest ours(model.get_ports(), lane), theirs(rtl.get_ports(), lane); ours != theirs)
      return Divergence{cycle, std::format("on lane {} the RTL {}, and the model {}", lane, theirs.format_request(),
                                           ours.format_request())};
  }
  return std::nullopt;
}

CosimMismatch identify_faulty_side(const Violation& violation, const std::string& odd_one_out,
                                   const std::string& opening, const std::optional<Divergence>& divergence) {
  std::string message = std::format("{} in cycle {}: {}", opening, violation.cycle, violation.what());
  if (divergence && divergence->cycle < violation.cycle)
    message += std::format(". RTL and model first differ in cycle {}: {}", divergence->cycle, divergence->what);
  return {violation.kind, odd_one_out, violation.cycle, message};
}

std::optional<CosimMismatch> compare_outcomes(const std::optional<Violation>& model,
                                              const std::optional<Violation>& rtl,
                                              const std::optional<Divergence>& divergence, bool lockstep) {
  if (model && rtl && !divergence && model->kind == rtl->kind)
    return identify_faulty_side(*rtl, "reference",
                                "the reference is the odd one out, as the model does the same as the RTL", {});
  if (model && rtl) return identify_faulty_side(*rtl, "unknown", "all three differ; the RTL goes wrong", divergence);
  if (rtl) return identify_faulty_side(*rtl, "rtl", "the RTL is the odd one out", divergence);
  if (model) return identify_faulty_side(*model, "model", "the model is the odd one out", divergence);
  if (!divergence || !lockstep) return std::nullopt;
  return CosimMismatch{
      "timing", "unknown", divergence->cycle,
      std::format("both get the reference's values, but in cycle {} {}", divergence->cycle, divergence->what)};
}

}  // namespace

EngineOutcome run_case(const CosimConfig& cosim_config, const Case& test, const TestVector& test_vector) {
  const auto model_engine = cosim_config.model(test.seed), rtl_engine = cosim_config.rtl(test.seed);
  EngineBench model(*model_engine, cosim_config.geometry, test, test_vector),
      rtl(*rtl_engine, cosim_config.geometry, test, test_vector);
  std::optional<Divergence> divergence;
  for (Cycles cycle = 0; !model.is_over() || !rtl.is_over(); ++cycle) {
    if (!divergence && !model.is_over() && !rtl.is_over()) divergence = compare_ports(model, rtl, cycle);
    model.step();
    rtl.step();
  }
  return {compare_outcomes(model.get_violation(), rtl.get_violation(), divergence, cosim_config.lockstep),
          model.get_cycles(), rtl.get_cycles(), rtl.get_events()};
}

}  // namespace tilebench::engine

#include "sim/scenario/scenario.hpp"
#include "harness.hpp"
#include "sim/api/registry.hpp"
#include "sim/hardware/hardware_file.hpp"
#include "sim/scenario/op_table.hpp"

void read_input(std::string_view contents) {
  // Keys that name other files would lead the fuzzer out of its own input.
  if (contents.contains("base")) return;
  if (contents.starts_with("family")) {
    tilebench::get_builtin_registry().resolve_parameters(tilebench::parse_hardware(contents, "input.toml"));
    return;
  }
  const auto scenario = tilebench::parse_scenario(contents, "input.toml");
  for (const auto& layer : scenario.layers) {
    const auto settings = scenario.merge_settings(layer);
    if (!settings.has("weights") && tilebench::find_op_definition(settings).name != "sparse-fc")
      tilebench::build_layer(settings);
  }
}

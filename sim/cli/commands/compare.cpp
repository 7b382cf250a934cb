#include "sim/cli/run_scenario.hpp"

namespace tilebench {

Command make_compare_command() {
  return {"compare",
          "[FILE]",
          "Rank strategies side by side (default: all that apply)",
          {"compare --hardware ipu-gc200 --op fc --shape 128x768x3072 --dtype fp16",
           "compare autoencoder-fc --strategy auto --strategy m=2,n=4 --report fc.html",
           "compare model.onnx --hardware ipu-gc200 --hardware pulp-gap9"},
          list_run_options(),
          [](const Arguments& arguments) { return run_scenario_command(arguments, true); }};
}

}  // namespace tilebench

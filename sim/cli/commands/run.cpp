#include "sim/cli/run_scenario.hpp"

namespace tilebench {

Command make_run_command() {
  return {"run",
          "[FILE]",
          "Run each layer under one strategy (default: auto)",
          {"run --hardware pulp-open --shape 64x64x64", "run bert-ffn --set tiles=736",
           "run --hardware ipu-bow --shape 3x5x2 --input a=a.npy --input b=b.npy --save out",
           "run model.onnx --hardware pulp-gap9 --dim N=1"},
          list_run_options(),
          [](const Arguments& arguments) { return run_scenario_command(arguments, false); }};
}

}  // namespace tilebench

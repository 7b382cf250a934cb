// Plans and mapping files. The first byte picks machine and layer. Whatever is accepted must give right values.
#include <cstdlib>

#include "harness.hpp"
#include "models/base/files.hpp"
#include "sim/api/evaluate.hpp"

namespace {
using namespace tilebench;

Layer make_layer(const std::string& op) {
  return build_layer({{"op", op},
                      {"shape", "5x12x8"},
                      {"dtype", "fp16"},
                      {"density", "0.4"},
                      {"passes", "fwd,grad-input,grad-weights"}});
}

}  // namespace

void read_input(std::string_view contents) {
  static const MachineSpec ipu = load_machine("ipu-gc200", {{"tiles", "8"}});
  static const MachineSpec cluster = load_machine("pulp-engine");
  static const Layer dense = make_layer("fc");
  static const Layer sparse = make_layer("sparse-fc");
  static const TemporaryDirectory directory;
  if (contents.empty()) return;
  const char choice = contents[0];
  std::string strategy(contents.substr(1));
  if (strategy.contains('\n')) {
    write_file(directory.get_path() / "input.txt", strategy);
    strategy = "mapping=" + (directory.get_path() / "input.txt").string();
  } else if (!Strategy(strategy).get_file().empty()) {
    return;  // A file's name would lead the fuzzer out of its own input.
  }
  const EvaluationRequest job{(choice & 1) != 0 ? cluster : ipu, (choice & 2) != 0 ? sparse : dense, strategy};
  if (evaluate(job).result.status == Status::fail) std::abort();
}

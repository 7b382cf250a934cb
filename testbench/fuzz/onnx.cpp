#include "harness.hpp"
#include "sim/import/onnx/importer.hpp"

void read_input(std::string_view contents) {
  // The directory does not exist, so external data cannot lead the fuzzer out of its own input.
  tilebench::import_model(tilebench::parse_onnx_model(contents, "no-such-directory/input.onnx"), {});
}

#include "models/base/text.hpp"
#include "sim/scenario/run_options.hpp"
#include "support/test.hpp"

namespace tilebench::test {

TEST_CASE("options are parsed into their typed form") {
  const LayerOptions options = read_layer_options(
      {{"mode", "estimate"}, {"layout", "linear"}, {"max-density", "1/8"}, {"placement", "L1"}, {"rtl", "mine"}});
  CHECK(options.compile.mode == Mode::estimate);
  CHECK(options.compile.ipu == IpuOptions{.linear_layout = true, .max_density = 0.125});
  CHECK(options.compile.pulp == PulpOptions{MemoryLevel::l1, {.uses_rtl = true, .rtl_directory = "mine"}});
  CHECK(read_layer_options({}) == LayerOptions{});
  CHECK_THROWS_WITH(read_layer_options({{"engine", "model"}, {"rtl", "mine"}}), ContainsSubstring("need the RTL"));
}

TEST_CASE("a whole number that a file writes as a float is formatted without an exponent") {
  CHECK(format_double(1e6) == "1000000");
  CHECK(format_double(0.0625) == "0.0625");
  CHECK(format_double(1e-30) == "1e-30");
}

}  // namespace tilebench::test

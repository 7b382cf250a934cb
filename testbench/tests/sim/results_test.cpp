#include "sim/api/runner.hpp"
#include "sim/output/table/results_table.hpp"
#include "support/test.hpp"

using namespace tilebench;
using namespace tilebench::test;

namespace {

Result make_timed_result(const std::string& layer, const std::string& strategy, Cycles cycles) {
  Result result{layer, "fc", "chip", strategy, Status::pass};
  result.clock_mhz = 1;
  result.timing = Timing{cycles, {{"compute", static_cast<double>(cycles)}}};
  return result;
}

std::vector<Result> make_sparse_and_dense_results(const std::string& density, Cycles sparse_cycles) {
  std::vector results{make_timed_result(density, "auto", sparse_cycles), make_timed_result(density, "dense", 100)};
  results[0].metadata["model_error"] = "0.25";
  results[1].metadata["dense_plan"] = "m=1";
  for (Result& result : results) result.settings["density"] = density;
  return results;
}

}  // namespace

TEST_CASE("a plan gives keys to all passes, to one pass or to one step") {
  const Strategy plan("m=4, K=2/fwd:m=8/fwd.1:n=3");
  CHECK(plan.get_fixed_keys("grad-input").get_string("m") == "4");
  CHECK(plan.get_fixed_keys("fwd.1").get_string("m") == "8");
  CHECK(plan.get_fixed_keys("fwd.1").get_string("k") == "2");
  CHECK_FALSE(plan.get_fixed_keys("fwd.0").has("n"));
  CHECK(Strategy("kernel=a/B.c").get_file() == "a/B.c");
  CHECK_THROWS_WITH(Strategy("m=4,k"), ContainsSubstring("'k' is not KEY=VALUE"));
}

TEST_CASE("the exit status tells a failure from a layer that fits nowhere") {
  const Result refused{"a", "fc", "chip", "split-k", Status::infeasible};
  CHECK(compute_exit_status({.results = {make_timed_result("a", "auto", 5), refused}}) == 0);
  CHECK(compute_exit_status({.results = {make_timed_result("b", "auto", 5), refused}}) == 3);
  CHECK(compute_exit_status({.results = {{"b", "fc", "chip", "auto", Status::fail}, refused}}) == 1);
}

TEST_CASE("a total says which layers it leaves out, and names cannot steer the terminal") {
  const std::string text = format_results_table({.results = {make_timed_result("a\x1B[2J", "auto", 1000),
                                                             {"pool", "max-pool", "chip", "auto", Status::host, "why"},
                                                             make_timed_result("c", "auto", 234)}});
  CHECK_THAT(text, ContainsSubstring("1,234"));
  CHECK_THAT(text, ContainsSubstring("leaves out 1 layer run on the host: pool"));
  CHECK(!text.contains('\x1B'));
}

TEST_CASE("sparse against dense is called only outside the model's error") {
  CHECK_THAT(format_sparse_comparison(make_sparse_and_dense_results("0.1", 50)), ContainsSubstring("Pruning pays"));
  CHECK_THAT(format_sparse_comparison(make_sparse_and_dense_results("0.1", 90)), ContainsSubstring("Too close"));
  CHECK_THAT(format_sparse_comparison(make_sparse_and_dense_results("0.1", 130)), ContainsSubstring("Dense wins"));
  ResultSet set;
  for (const auto& [density, cycles] : {std::pair("1/32", 30), {"1/16", 60}, {"1/8", 110}, {"1/4", 200}}) {
    std::ranges::move(make_sparse_and_dense_results(density, cycles), std::back_inserter(set.results));
  }
  CHECK_THAT(format_results_table(set), ContainsSubstring("between 0.0625 and 0.125"));
}

TEST_CASE("a baseline flags only what got slower than allowed") {
  const ResultSet before{.results = {make_timed_result("a", "auto", 100), make_timed_result("b", "auto", 100)}};
  const ResultSet after{.results = {make_timed_result("a", "auto", 105), make_timed_result("b", "auto", 106)}};
  REQUIRE(find_regressions(before, after, 5).slower.size() == 1);
  CHECK_THAT(find_regressions(before, after, 5).slower[0], ContainsSubstring("b on chip"));
  CHECK(find_regressions(before, {.results = {make_timed_result("a", "auto", 1), make_timed_result("c", "auto", 1)}}, 5)
            .unmatched == std::vector<std::string>{"c on chip, auto"});
  CHECK_THROWS_WITH(find_regressions(before, {.results = {make_timed_result("c", "auto", 1)}}, 5),
                    ContainsSubstring("no result"));
}

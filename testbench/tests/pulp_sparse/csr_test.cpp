
#include <numeric>

#include "kernels/ops/sparse_fc.hpp"
#include "kernels/pulp/sparse/planner.hpp"
#include "kernels/tensor/patterns.hpp"
#include "models/base/random.hpp"
#include "sim/hardware/hardware_file.hpp"
#include "sim/scenario/run_options.hpp"
#include "support/layouts.hpp"
#include "support/test.hpp"
#include "testbench/check/check.hpp"

namespace tilebench {
namespace {

using test::ContainsSubstring;
using PatternKind = PatternSpec::Distribution;

constexpr Passes gradients{.grad_input = true, .grad_weights = true};

template <class Value>
Value pick_one(Random& random, std::initializer_list<Value> values) {
  return values.begin()[random.next_below(std::ssize(values))];
}

Workload make_sparse_workload(const PatternSpec& spec, Index batch, Passes passes = {}, DType type = DType::fp32) {
  return lower(
      SparseFcLayer{std::make_shared<const SparsePattern>(generate_pattern(spec)), batch, type, false, passes});
}

std::shared_ptr<const Plan> plan_for(const Workload& workload, const std::string& strategy,
                                     const Settings& parameters = {}, const Settings& options = {}) {
  return pulp::sparse::make_planner().create_plan(
      {load_hardware("pulp-open", parameters), workload, Strategy(strategy), read_layer_options(options).compile});
}

Timing simulate(const Workload& workload, const Plan& plan) {
  Tensors tensors = allocate_tensors(workload);
  return run_plan(plan, tensors, {});
}

void require_exact(const Workload& workload, const Plan& plan) {
  const std::string fault = exact_fault(workload, plan);
  INFO(fault);
  REQUIRE(fault.empty());
}

std::string pick_strategy(Random& random, const SparseFcLayer& sparse, Index cores) {
  if (random.next_below(3) == 0) return pick_one(random, {"auto", "equal-rows", "equal-nonzeros", "permuted"});
  const std::string cut = pick_one(random, {"equal", "nonzeros", "permuted"});
  const std::array<Index, 5> numbers{
      random.next_between(1, sparse.batch), random.next_between(1, std::min<Index>(sparse.pattern->rows, 6)),
      random.next_between(1, 2), random.next_between(1, cores), random.next_between(1, cores)};
  return std::format("cut={},tile-m={},bands={},buffers={}/fwd:m={}/grad-input:m={}", cut, numbers[0], numbers[1],
                     numbers[2], numbers[3], numbers[4]);
}

TEST_CASE("every pass is exact for any pattern, type, placement and plan") {
  const int seed = GENERATE(range(0, 150));
  Random random(seed);
  const PatternSpec spec{.kind = pick_one(random, {PatternKind::random, PatternKind::skewed, PatternKind::n_of_m}),
                         .groups = pick_one<Index>(random, {1, 1, 2}),
                         .rows = random.next_between(1, 40),
                         .columns = random.next_between(1, 40),
                         .density = pick_one(random, {0.0, 0.02, 0.1, 0.3, 1.0}),
                         .block = pick_one<Index>(random, {1, 1, 4}),
                         .seed = random.next_bits()};
  SparseFcLayer sparse{std::make_shared<const SparsePattern>(generate_pattern(spec)), random.next_between(1, 19),
                       pick_one(random, {DType::fp32, DType::fp16, DType::bf16, DType::int8}),
                       random.next_below(2) == 0, gradients};
  sparse.passes.update = sparse.type != DType::int8 && random.next_below(2) == 0;
  sparse.dense_grad_weights = random.next_below(8) == 0;
  const Workload workload = lower(sparse);
  const auto cores = pick_one<Index>(random, {1, 3, 8, 8, 16});
  const Settings parameters{{"cores", std::to_string(cores)}};
  const Settings options{{"placement", pick_one(random, {"l2", "l2", "l1"})}};
  const auto plan = plan_for(workload, pick_strategy(random, sparse, cores), parameters, options);
  CAPTURE(seed, plan->get_summary().text);
  require_exact(workload, *plan);

  test::require_complete_layouts(workload, *plan);

  const Timing timing = simulate(workload, *plan);
  const auto add_cause = [](double sum, const auto& cause) { return sum + cause.second; };
  CHECK(std::accumulate(timing.breakdown.begin(), timing.breakdown.end(), 0.0, add_cause) ==
        test::Approx(timing.cycles));
  CHECK(timing.phases.back().end == timing.cycles);
  const auto again = plan_for(workload, plan->get_summary().text, parameters, options);
  CHECK(again->get_summary().text == plan->get_summary().text);
  CHECK(again->estimate().cycles == plan->estimate().cycles);
}

// In fp32, the fastest forward pass would leave too little of L2 for the others' stages.
TEST_CASE("a layer larger than L1 streams through it") {
  const DType type = GENERATE(DType::fp32, DType::fp16);
  const Workload workload = make_sparse_workload({.rows = 300, .columns = 500, .density = 0.05}, 21, gradients, type);
  const auto plan = plan_for(workload, "auto", {{"l1.size_bytes", "16384"}});
  require_exact(workload, *plan);
  CHECK(plan->estimate().peak_bytes <= 16384);
}

TEST_CASE("the regions hold each product once") {
  const Workload workload =
      make_sparse_workload({.kind = PatternKind::skewed, .rows = 50, .columns = 30, .density = 0.2}, 7, gradients);
  const SparsePattern& pattern = *workload.pattern;
  std::vector<int> covered(3 * 7 * pattern.get_nonzero_count());
  for (const WorkRegion& region : plan_for(workload, "cut=permuted,bands=3,tile-m=4/fwd:m=2")->compute_regions())
    for (Index sample = region.m.begin; sample < region.m.end; ++sample)
      for (Index entry = pattern.row_starts[region.n.begin]; entry < pattern.row_starts[region.n.end]; ++entry)
        if (region.k.contains(pattern.column_of[entry]))
          ++covered[(region.step * 7 + sample) * pattern.get_nonzero_count() + entry];
  CHECK(std::ranges::count(covered, 1) == std::ssize(covered));
}

TEST_CASE("balancing the non-zeros pays on a skewed pattern, and auto loses to no strategy") {
  const Workload workload =
      make_sparse_workload({.kind = PatternKind::skewed, .rows = 192, .columns = 160, .density = 0.1}, 8, gradients);
  const auto timing = [&](const std::string& strategy) {
    return simulate(workload, *plan_for(workload, strategy, {}, {{"placement", "l1"}}));
  };
  const Timing rows = timing("equal-rows");
  CHECK(rows.counters.at("sparse.imbalance") > 1.5);
  // Three words a row and one an entry, which two passes share; two words a column and two an entry.
  CHECK(rows.counters.at("sparse.meta_info_bytes") == 2 * (3 * 192 + 2 * 160 + 3 * 3072));
  for (const std::string strategy : {"equal-nonzeros", "permuted"}) {
    const Timing balanced = timing(strategy);
    CHECK(balanced.counters.at("sparse.imbalance") < 1.15);
    CHECK(balanced.cycles < 0.8 * rows.cycles);
    CHECK(timing("auto").cycles <= 1.005 * balanced.cycles);
  }
}

TEST_CASE("the estimate is within 10% of the simulation") {
  for (const Passes passes :
       {Passes{}, Passes{.forward = false, .grad_input = true}, Passes{.forward = false, .grad_weights = true}}) {
    for (const auto& [batch, density, type, placement] : {std::tuple{1, 0.1, DType::fp32, "l2"},
                                                          {1, 0.02, DType::fp32, "l1"},
                                                          {1, 0.1, DType::fp32, "l1"},
                                                          {8, 0.02, DType::fp32, "l1"},
                                                          {8, 0.1, DType::fp32, "l1"},
                                                          {4, 0.3, DType::int8, "l2"},
                                                          {27, 0.05, DType::fp16, "l2"},
                                                          {64, 0.02, DType::fp32, "l2"}}) {
      const Workload workload =
          make_sparse_workload({.rows = 250, .columns = 300, .density = density}, batch, passes, type);
      const auto plan = plan_for(workload, "permuted", {}, {{"placement", placement}});
      CAPTURE(workload.sparse_products[0].pass, batch, density, placement, plan->get_summary().text);
      CHECK(plan->estimate().cycles == test::Approx(simulate(workload, *plan).cycles).epsilon(0.1));
    }
  }
}

TEST_CASE("what does not fit or apply is refused with its cause") {
  const Workload workload = make_sparse_workload({.rows = 400, .columns = 400, .density = 0.2}, 8, gradients);
  CHECK_THROWS_WITH(plan_for(workload, "auto", {}, {{"placement", "l1"}}),
                    ContainsSubstring("bytes of L1, and it has 131,072"));
  CHECK_THROWS_WITH(plan_for(workload, "auto", {{"l2.size_bytes", "400000"}}),
                    ContainsSubstring("indices") && ContainsSubstring("l2.size_bytes"));
  CHECK_THROWS_WITH(plan_for(workload, "auto", {{"l1.size_bytes", "4096"}, {"l2.size_bytes", "2000000"}}),
                    ContainsSubstring("l1.size_bytes"));
  CHECK_THROWS_WITH(plan_for(workload, "m=2"), ContainsSubstring("fwd:m=2"));
  CHECK_THROWS_WITH(plan_for(workload, "bends=2"), ContainsSubstring("'bands'"));
  CHECK_THROWS_WITH(plan_for(make_sparse_workload({.rows = 2, .columns = 20000}, 1), "auto"),
                    ContainsSubstring("16,384"));
  CHECK(pulp::sparse::make_planner().check_support(load_hardware("pulp-open", {{"core.zfinx", "false"}}), workload));
}

}  // namespace
}  // namespace tilebench

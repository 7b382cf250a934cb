#include "kernels/compiler/autotuner.hpp"
#include "kernels/compiler/buffer_assigner.hpp"
#include "kernels/compiler/strategy.hpp"
#include "support/test.hpp"

namespace tilebench::test {

TEST_CASE("the autotuner ranks measured candidates first, and measures only those close to the best estimate") {
  Autotuner<double> autotuner;  // Each candidate is its own true cost.
  CHECK(autotuner.find_best() == nullptr);
  autotuner.add_candidate("infeasible", 1, std::unexpected(Infeasibility{"too large"}));
  autotuner.add_candidate("optimistic", 130, 100);
  autotuner.add_candidate("accurate", 104, 104);
  autotuner.add_candidate("distant", 50, 120);
  CHECK(autotuner.add_candidate("accurate", 0, 0) == 2);
  CHECK(autotuner.rank_candidates() == std::vector<std::size_t>{1, 2, 3});

  const auto measure = [](double cost, std::size_t /*count*/) { return cost; };
  autotuner.measure_top_candidates(110, 1, measure);
  CHECK_FALSE(autotuner.find_best()->measurement);
  autotuner.measure_top_candidates(110, 8, measure);
  CHECK(autotuner.rank_candidates() == std::vector<std::size_t>{2, 1, 3});
}

TEST_CASE("the buffer assigner reuses released memory, and keeps the peak of each space") {
  BufferAssigner buffers(2);
  CHECK(buffers.allocate(0, 5) == 0);
  const BufferAssigner::Mark mark = buffers.get_mark();
  CHECK(buffers.allocate(0, 100) == 8);
  CHECK(buffers.allocate(1, 16) == 0);
  buffers.release(mark);
  CHECK(buffers.allocate(0, 8) == 8);
  CHECK(buffers.get_peaks() == std::vector<Index>{112, 16});
}

TEST_CASE("the labeled keys of a plan are selected without those for all passes") {
  const Strategy plan("cut=equal,m=2/grad-bias:m=1,n=8");
  CHECK(plan.select_labeled_keys({"grad-bias"}).get_fixed_keys("grad-bias").get_texts() ==
        std::map<std::string, std::string>{{"m", "1"}, {"n", "8"}});
  CHECK(plan.select_labeled_keys({"fwd"}).get_name() == "auto");
}

}  // namespace tilebench::test

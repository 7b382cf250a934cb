#include "kernels/ipu/mapping.hpp"

#include "models/base/random.hpp"
#include "planning.hpp"

using namespace tilebench;
using namespace tilebench::ipu;
using namespace tilebench::test;

namespace {

Workload make_small_matmul() { return lower(MatmulLayer{{8, 6, 4}}); }

std::string normalize_mapping(const std::string& text, const Workload& workload = make_small_matmul()) {
  return mapping_text(workload, parse_mapping(text, "map.txt", workload, 4).schedules);
}

/// Cuts the region in two at random, again and again, and gives each part to any tile in any round.
void split_randomly(Random& random, Region region, int cuts, Schedule& schedule) {
  const Index axis = random.next_below(4);
  if (cuts == 0 || region[axis].size() == 1)
    return schedule.rounds[random.next_below(3)].push_back({static_cast<int>(random.next_below(9)), region});
  const Interval whole = region[axis];
  const Index middle = random.next_between(whole.begin + 1, whole.end - 1);
  for (const Interval part : {Interval{whole.begin, middle}, Interval{middle, whole.end}}) {
    region[axis] = part;
    split_randomly(random, region, cuts - 1, schedule);
  }
}

}  // namespace

TEST_CASE("any partition that holds every product once gives the right values") {
  const int seed = GENERATE(range(0, 40));
  INFO("seed " << seed);
  Random random(seed);
  const Workload workload =
      make_training_workload({random.next_between(2, 30), random.next_between(2, 30), random.next_between(2, 30), 4});
  std::vector<Schedule> schedules;
  for (const Matmul& step : workload.matmuls) {
    const Method method{.held = random.next_below(2) == 0 ? m_axis : n_axis,
                        .poplibs_style = random.next_below(3) == 0};
    split_randomly(random, {{{0, 4}, {0, step.get_m()}, {0, step.get_k()}, {0, step.get_n()}}}, 4,
                   schedules.emplace_back(method, std::vector<std::vector<Task>>(3)));
  }
  const Mapping mapping = parse_mapping(mapping_text(workload, schedules), "map.txt", workload, 9);
  require_valid_plan(workload, *plan_mapping({read_config(make_chip(9)), workload}, mapping, "mine"));
}

TEST_CASE("a mapping reads the same however it was saved") {
  const std::string clean = normalize_mapping("step fwd\ntile=0 m=0:3 k=0:6 n=0:4\ntile=1 m=3:8 k=0:6 n=0:4\n");
  CHECK(normalize_mapping("tile=0 m=0:3\ntile=1 m=3:8") == clean);
  CHECK(normalize_mapping("\xEF\xBB\xBF# mine\r\n\r\nSTEP Fwd\r\n  Tile=0\tM=0:3  # top\r\nm=3:8, tile=1,\r\n") ==
        clean);
  CHECK(normalize_mapping("tile = 0  m = 0 : 3\rtile=1 m=3:8\rtile=2 m=8:8\r") == clean);
}

TEST_CASE("gaps and overlaps are reported with their lines and regions") {
  CHECK_THROWS_WITH(normalize_mapping("tile=0 k=0:2\ntile=1 k=3:6"),
                    "map.txt:2: gap: no tile computes m=0:8 k=2:3 n=0:4 of fwd");
  CHECK_THROWS_WITH(normalize_mapping("tile=0\n\ntile=1 m=7:8 k=5:6"),
                    "map.txt:3: overlap: line 1 also computes m=7:8 k=5:6 n=0:4 of fwd");
  CHECK_THROWS_WITH(normalize_mapping("tile=0 m=1:8 n=0:3"),
                    ContainsSubstring("m=0:1 k=0:6 n=0:4") && ContainsSubstring("m=1:8 k=0:6 n=3:4"));
  CHECK_THROWS_WITH(normalize_mapping(""), ContainsSubstring("map.txt:1: gap"));
  CHECK_THROWS_WITH(normalize_mapping("step fwd\ntile=0", lower(FcLayer{{2, 3, 4}, DType::fp32, false, {true, true}})),
                    ContainsSubstring("of grad-input"));
}

TEST_CASE("a mistake in a mapping names its line and cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({{"tile=4", "tile"},
                                                                       {"m=0:8", "names no tile"},
                                                                       {"tile=0 m=0:9", "within 0:8"},
                                                                       {"tile=0 m=5:4", "within 0:8"},
                                                                       {"tile=0 m=4", "BEGIN:END"},
                                                                       {"tile=0 m=0:99999999999999999999", "BEGIN:END"},
                                                                       {"tile=0 tile=1", "twice"},
                                                                       {"tiel=0", "'tile'"},
                                                                       {"0 0:8", "KEY=VALUE"},
                                                                       {"step", "fwd"},
                                                                       {"step fdw", "fwd"},
                                                                       {"step fwd hold=k", "cannot hold"},
                                                                       {"step fwd vertex=outer", "sums 1 product"}}));
  CHECK_THROWS_WITH(normalize_mapping("# mine\n" + text), ContainsSubstring("map.txt:2") && ContainsSubstring(cause));
}

TEST_CASE("a mapping that leaves the held operand open gets the faster one, and one that is too large is refused") {
  const Workload workload = lower(MatmulLayer{{256, 64, 16}});
  const auto cycles = [&](const std::string& text, Index data_bytes = 622592) {
    return plan_mapping({read_config(make_chip(4, data_bytes)), workload}, parse_mapping(text, "map.txt", workload, 4),
                        "")
        ->estimate()
        .cycles;
  };
  CHECK(cycles("tile=0") == cycles("step fwd hold=n\ntile=0"));
  CHECK(cycles("tile=0") < cycles("step fwd hold=m\ntile=0"));
  CHECK_THROWS_AS(cycles("tile=0", 40000), Infeasible);
}

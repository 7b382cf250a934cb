#include "testbench/rtl/stimulus.hpp"

#include "models/base/random.hpp"

namespace tilebench::engine {
namespace {

class Generator {
 public:
  Generator(const Geometry& geometry, std::uint64_t seed) : geometry_(geometry), random_(seed) {}

  std::vector<Case> make_directed_cases() {
    std::vector<Case> cases;
    add_layouts(cases);
    add_arithmetic(cases);
    add_edges(cases);
    add_sequences(cases);
    add_large(cases);
    return cases;
  }

  Case generate_random_case() {
    Case test{.seed = draw_seed()};
    for (int jobs = pick({1, 1, 2, 3}); jobs > 0; --jobs) test.jobs.push_back(generate_random_job());
    test.stall = pick({0, 10, 30, 60, 80});
    test.burst = pick({1, 1, 1, 7, 40});
    test.pause = pick({0, 0, 2, 20});
    test.pokes = draw_bool(2);
    if (draw_bool(6)) test.reset_at = draw_between(1, 40 + 8 * test.jobs[0].k);
    return test;
  }

 private:
  int draw_between(int min, int max) { return static_cast<int>(random_.next_between(min, max)); }
  int pick(std::initializer_list<int> choices) { return choices.begin()[random_.next_below(std::ssize(choices))]; }
  bool draw_bool(int one_in) { return random_.next_below(one_in) == 0; }
  int draw_seed() { return draw_between(1, 999'999); }

  static std::vector<int> draw_edge_size(int array, int tile) {
    return {1, std::max(1, array - 1), array, array + 1, tile - 1, tile, tile + 1, 2 * tile + 1};
  }
  int size(int tile) {
    return draw_bool(3) ? draw_edge_size(tile / 2, tile)[random_.next_below(8)] : draw_between(1, 2 * tile + 3);
  }

  JobSpec generate_random_job() {
    JobSpec job{size(geometry_.get_tile_rows()), size(geometry_.get_block_depth()), size(geometry_.get_tile_cols())};
    if (draw_bool(6)) job.k += draw_between(2, 4) * geometry_.get_block_depth();
    job.fp16 = !draw_bool(3);
    job.transpose_a = draw_bool(2);
    job.transpose_b = draw_bool(2);
    job.wide_c = draw_bool(2);
    job.wide_d = draw_bool(2);
    job.addend = static_cast<Addend>(draw_between(0, 3));
    job.values = static_cast<ValueDistribution>(pick({0, 0, 0, 1, 2, 3}));
    // In a long sum, NaNs or the largest product would hide all else.
    if (job.fp16 && (job.values == ValueDistribution::special || job.values == ValueDistribution::close))
      job.k = draw_between(1, 3);
    job.skew = draw_between(0, 3);
    job.pad = pick({0, 0, 1, 2, 3, 64});
    job.seed = draw_seed();
    return job;
  }

  void add_layouts(std::vector<Case>& cases) {
    for (const auto& [m, k, n] : {std::array{1, 1, 1}, {5, 9, 7}})
      for (int bits = 0; bits < 8; ++bits)
        cases.push_back({{{m, k, n, (bits & 4) != 0, (bits & 1) != 0, (bits & 2) != 0}}, draw_seed()});
  }

  void add_arithmetic(std::vector<Case>& cases) {
    for (const ValueDistribution values :
         {ValueDistribution::special, ValueDistribution::tiny, ValueDistribution::close}) {
      for (int bits = 0; bits < 8; ++bits) {
        const JobSpec job{.m = 40,
                          .k = 1 + bits / 4,
                          .n = 40,
                          .fp16 = true,
                          .wide_c = (bits & 1) != 0,
                          .wide_d = (bits & 2) != 0,
                          .addend = Addend::matrix,
                          .values = values,
                          .seed = draw_seed()};
        // The stalls put idle steps inside sums, which must leave even a negative zero alone.
        cases.push_back({{job}, draw_seed(), 30 * (bits / 4)});
      }
    }
    cases.push_back(
        {{{.m = 9, .k = 3, .n = 9, .addend = Addend::matrix, .values = ValueDistribution::special}}, draw_seed()});
  }

  void add_edges(std::vector<Case>& cases) {
    const auto add = [&](int JobSpec::* dimension, const std::vector<int>& sizes) {
      for (const int size : sizes) {
        for (const int stall : {0, 40}) {
          JobSpec job = generate_random_job();
          job.values = ValueDistribution::plain;
          job.*dimension = size;
          cases.push_back({{job}, draw_seed(), stall});
        }
      }
    };
    add(&JobSpec::m, draw_edge_size(geometry_.rows, geometry_.get_tile_rows()));
    add(&JobSpec::k, draw_edge_size(geometry_.get_block_depth() / 2, geometry_.get_block_depth()));
    add(&JobSpec::n, draw_edge_size(geometry_.cols, geometry_.get_tile_cols()));
  }

  void add_sequences(std::vector<Case>& cases) {
    for (int i = 0; i < 8; ++i) {
      JobSpec first = generate_random_job();
      first.wide_d = first.wide_c;
      JobSpec second = first;
      second.addend = Addend::previous;
      second.seed = draw_seed();
      cases.push_back({.jobs = {first, second, second}, .seed = draw_seed(), .stall = 10 * i, .pokes = true});
    }
    for (const auto dimension : {&JobSpec::m, &JobSpec::k, &JobSpec::n}) {
      JobSpec empty = generate_random_job();
      empty.*dimension = 0;
      cases.push_back({{generate_random_job(), empty, generate_random_job()}, draw_seed()});
    }
    // A reset in every cycle of a small job.
    const JobSpec small{.m = 2, .k = 2, .n = 2, .addend = Addend::in_place};
    for (int cycle = 1; cycle <= 48; ++cycle)
      cases.push_back({.jobs = {small, small}, .seed = draw_seed(), .reset_at = cycle});
  }

  /// These need the upper bits of strides and counters.
  void add_large(std::vector<Case>& cases) {
    cases.push_back({{{.m = 3, .k = 2, .n = 3, .addend = Addend::matrix, .pad = 66'000}}, draw_seed()});
    cases.push_back({{{.m = 1030, .n = 2}, {.m = 2, .n = 1030}}, draw_seed()});
    cases.push_back({{{.k = 65'540, .transpose_b = true}}, draw_seed()});
  }

  Geometry geometry_;
  Random random_;
};

}  // namespace

std::vector<Case> make_cases(const Geometry& geometry, std::uint64_t seed, Index count) {
  Generator generator(geometry, seed);
  std::vector<Case> cases = generator.make_directed_cases();
  while (std::ssize(cases) < count) cases.push_back(generator.generate_random_case());
  cases.resize(count);
  return cases;
}

}  // namespace tilebench::engine

#include "testbench/rtl/coverage.hpp"

namespace tilebench::engine {
namespace {

struct Sample {
  const Geometry& geometry;
  const EngineJob& job;
  const EngineJob& previous;
  const ArithmeticEvents& arithmetic;
  const BusEvents& bus;
};

using Reached = std::vector<std::pair<std::string, bool>>;

void add_sizes(Reached& points, const std::string& dimension, Index size, Index tile) {
  const auto add = [&](const char* name, bool reached) { points.emplace_back(dimension + "." + name, reached); };
  add("zero", size == 0);
  add("one", size == 1);
  if (tile > 2) add("below_array", size == tile / 2 - 1);
  add("at_array", size == tile / 2);
  add("above_array", size == tile / 2 + 1);
  add("below_tile", size == tile - 1);
  add("at_tile", size == tile);
  add("above_tile", size == tile + 1);
  add("many_tiles", size > 2 * tile);
  add("over_1024", size > 1024);
}

void add_layouts(Reached& points, const EngineJob& job) {
  const bool ta = job.has(ENGINE_TRANSPOSE_A), tb = job.has(ENGINE_TRANSPOSE_B), adds = job.has(ENGINE_ACCUMULATE);
  for (const bool fp16 : {false, true}) {
    const auto add = [&](const char* name, bool reached) {
      points.emplace_back((fp16 ? "fp16." : "int8.") + std::string(name), reached && job.has(ENGINE_FP16) == fp16);
    };
    add("plain", !ta && !tb);
    add("transpose_a", ta && !tb);
    add("transpose_b", !ta && tb);
    add("transpose_both", ta && tb);
    add("unaligned_start", job.a.address % 4 != 0);
    add("unaligned_stride", job.b.stride % 4 != 0);
    add("add_matrix", adds && job.d != job.c && job.d.stride != 0);
    add("add_in_place", adds && job.d == job.c);
    add("add_bias", adds && job.d.stride == 0 && job.m > 1);
  }
  const auto types = [&](int d, int c) {
    return job.has(ENGINE_FP16) && adds && job.get_d_bytes() == d && job.get_c_bytes() == c;
  };
  points.insert(points.end(), {{"types.half_to_half", types(2, 2)},
                               {"types.half_to_wide", types(2, 4)},
                               {"types.wide_to_half", types(4, 2)},
                               {"types.wide_to_wide", types(4, 4)}});
}

Reached is_reached_by(const Sample& sample) {
  const auto& [geometry, job, previous, math, bus] = sample;
  const bool follows = !previous.is_empty() && !job.is_empty() && bus.queued;
  Reached points{
      {"math.subnormal_operand", math.subnormal_operand},
      {"math.subnormal_addend", math.subnormal_addend},
      {"math.infinity", math.infinity},
      {"math.invalid", math.invalid},
      {"math.nan_operand", math.nan_operand},
      {"math.tie", math.tie},
      {"math.cancellation", math.cancellation},
      {"math.negative_zero", math.negative_zero},
      {"math.int8_minimum", math.int8_minimum},
      {"math.int32_wrap", math.int32_wrap},
      {"store.tie", math.store_tie},
      {"store.subnormal", math.store_subnormal},
      {"store.overflow", math.store_overflow},
      {"bus.no_stall", !job.is_empty() && !bus.read_stalled && !bus.write_stalled},
      {"bus.read_stalled", bus.read_stalled},
      {"bus.write_stalled", bus.write_stalled},
      {"bus.long_stall", bus.long_stall},
      {"bus.partial_word", bus.partial_word},
      {"bus.long_stride", job.a.stride >= 1 << 16},
      {"queue.back_to_back", follows},
      {"queue.type_changes", follows && previous.has(ENGINE_FP16) != job.has(ENGINE_FP16)},
      {"queue.reads_previous", follows && job.has(ENGINE_ACCUMULATE) && job.d == previous.c},
      {"queue.write_when_full", bus.poked},
      {"reset.when_busy", bus.reset_when_busy},
      {"reset.when_requesting", bus.reset_when_requesting},
  };
  if (geometry.ports > 1) points.emplace_back("bus.partial_grant", bus.partial_grant);
  add_sizes(points, "m", job.m, geometry.get_tile_rows());
  add_sizes(points, "k", job.k, geometry.get_block_depth());
  add_sizes(points, "n", job.n, geometry.get_tile_cols());
  add_layouts(points, job);
  return points;
}

}  // namespace

FunctionalCoverage::FunctionalCoverage(const Geometry& geometry) : geometry_(geometry) {
  for (const auto& [name, reached] : is_reached_by({geometry, {}, {}, {}, {}})) points_.push_back({name});
}

void FunctionalCoverage::sample(const TestVector& test_vector, const BusEvents& bus) {
  for (std::size_t i = 0; i < test_vector.jobs.size(); ++i) {
    const Reached reached =
        is_reached_by({geometry_, test_vector.jobs[i], i == 0 ? EngineJob{} : test_vector.jobs[i - 1],
                       test_vector.expected[i].events, bus});
    for (std::size_t point = 0; point < points_.size(); ++point) points_[point].hits += reached[point].second ? 1 : 0;
  }
}

}  // namespace tilebench::engine

#include "testbench/rtl/test_vector.hpp"

#include <bit>

#include "models/base/random.hpp"

namespace tilebench::engine {
namespace {

using Code = std::uint32_t;

template <std::size_t Count>
Code pick_one(const Code (&codes)[Count], Random& random) {
  return codes[random.next_below(Count)];
}

Code draw_bits(Random& random, int count) { return static_cast<Code>(random.next_bits() >> (64 - count)); }

/// Mostly zeros or mostly ones, which is what makes ties and long carries.
Code draw_sparse_bits(Random& random, int count) {
  const Code few = (1U << random.next_below(count)) | (1U << random.next_below(count));
  return pick_one({0, few, ~few, ~0U << random.next_below(count), draw_bits(random, count)}, random) &
         ((1U << count) - 1);
}

Code draw_half_from(Random& random, Index min_exponent, Index max_exponent, Code fraction) {
  const Code sign = draw_bits(random, 1);
  return sign << 15 | static_cast<Code>(random.next_between(min_exponent, max_exponent)) << 10 | fraction;
}

Code draw_half_code(ValueDistribution values, Random& random) {
  switch (values) {
    case ValueDistribution::plain:
      return draw_half_from(random, 12, 17, draw_bits(random, 10));
    case ValueDistribution::tiny:
      return draw_half_from(random, 0, 9, draw_bits(random, 10));
    case ValueDistribution::close:
      return draw_half_from(random, 0, 30, draw_sparse_bits(random, 10));
    case ValueDistribution::special:
      break;
  }
  const Code corner = pick_one(
      {0, 0, 0x0001, 0x0200, 0x03FF, 0x0400, 0x3C00, 0x3BFF, 0x3800, 0x4C00, 0x7BFF, 0x7C00, 0x7C01, 0x7E00}, random);
  return pick_one({corner, corner | 0x8000, draw_bits(random, 16)}, random);
}

Code draw_float_code(ValueDistribution values, float product, Random& random) {
  const Code sign = draw_bits(random, 1) << 31;
  if (values == ValueDistribution::special) {
    return sign |
           pick_one({0, 0, 1, 0x007FFFFF, 0x00800000, 0x33000000, 0x33000001, 0x387FE000, 0x477FEFFF, 0x477FF000,
                     0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000, draw_bits(random, 23), draw_bits(random, 31)},
                    random);
  }
  const Code magnitude = std::bit_cast<Code>(product) & 0x7FFFFFFF;
  if (values != ValueDistribution::close || magnitude == 0)
    return std::bit_cast<Code>(decode_half(draw_half_code(values, random))) ^ draw_bits(random, 13);
  const Code nearby = magnitude + static_cast<Code>(random.next_between(-2, 2));
  const Code scaled =
      static_cast<Code>((magnitude >> 23) + random.next_between(-34, 34)) << 23 | draw_sparse_bits(random, 23);
  return sign | pick_one({nearby, magnitude ^ draw_sparse_bits(random, 23), scaled, scaled}, random);
}

/// Draws each element from its own stream.
class ValueSource {
 public:
  explicit ValueSource(const JobSpec& spec) : spec_(spec) {}

  Code draw_a(Index m, Index k) const { return draw_operand(make_stream(0, m + spec_.from_m, k + spec_.from_k)); }
  Code draw_b(Index k, Index n) const { return draw_operand(make_stream(1, k + spec_.from_k, n + spec_.from_n)); }
  Code draw_d(Index m, Index n, int size) const {
    Random random = make_stream(2, m + spec_.from_m, n + spec_.from_n);
    if (size == 2) return draw_half_code(spec_.values, random);
    if (spec_.fp16) return draw_float_code(spec_.values, decode_half(draw_a(m, 0)) * decode_half(draw_b(0, n)), random);
    return spec_.values == ValueDistribution::plain ? draw_bits(random, 32)
                                                    : pick_one({0, ~0U, 0x7FFFFFFF, 0x80000000}, random);
  }

 private:
  Random make_stream(Index matrix, Index row, Index column) const {
    return Random(spec_.seed, matrix << 48 | row << 24 | column);
  }
  Code draw_operand(Random random) const {
    if (spec_.fp16) return draw_half_code(spec_.values, random);
    return spec_.values == ValueDistribution::plain ? draw_bits(random, 8) : pick_one({0x80, 0x7F, 0xFF, 0, 1}, random);
  }

  const JobSpec& spec_;
};

Code encode_flags(const JobSpec& spec) {
  return (spec.fp16 ? ENGINE_FP16 : 0) | (spec.transpose_a ? ENGINE_TRANSPOSE_A : 0) |
         (spec.transpose_b ? ENGINE_TRANSPOSE_B : 0) | (spec.addend != Addend::none ? ENGINE_ACCUMULATE : 0) |
         (spec.wide_c ? ENGINE_WIDE_C : 0) | (spec.wide_d ? ENGINE_WIDE_D : 0);
}

class Builder {
 public:
  Builder(BenchMemory& memory, int seed) : memory_(memory), garbage_(seed, 1) {}

  EngineJob add(const JobSpec& spec, const EngineJob& previous) {
    EngineJob job{.m = Code(spec.m), .k = Code(spec.k), .n = Code(spec.n), .flags = encode_flags(spec)};
    if (job.is_empty()) return job;
    const ValueSource source(spec);
    job.a = allocate(spec, get_a(job));
    job.b = allocate(spec, get_b(job));
    fill(get_a(job), [&](Code m, Code k) { return source.draw_a(m, k); });
    fill(get_b(job), [&](Code k, Code n) { return source.draw_b(k, n); });

    const bool same_type = job.get_c_bytes() == job.get_d_bytes();
    if (spec.addend == Addend::previous && same_type && !previous.is_empty() && previous.m == job.m &&
        previous.n == job.n && previous.get_c_bytes() == job.get_c_bytes()) {
      job.c = job.d = previous.c;
      return job;
    }
    job.c = allocate(spec, get_c(job));
    if (spec.addend == Addend::none) return job;
    job.d = spec.addend == Addend::in_place && same_type ? job.c : allocate(spec, get_d(job));
    if (spec.addend == Addend::bias) job.d.stride = 0;
    fill(get_d(job),
         [&](Code m, Code n) { return source.draw_d(spec.addend == Addend::bias ? 0 : m, n, job.get_d_bytes()); });
    return job;
  }

 private:
  Matrix allocate(const JobSpec& spec, JobPlacement matrix) {
    constexpr Code gap_bytes = 8;
    const Code length = matrix.transposed ? matrix.rows : matrix.columns;
    matrix.matrix = {BenchMemory::base + static_cast<Code>(memory_.bytes.size()) + spec.skew * matrix.size,
                     (length + spec.pad) * matrix.size};
    const std::size_t begin = memory_.bytes.size();
    memory_.bytes.resize(round_up(matrix.end() - BenchMemory::base + gap_bytes, 4));
    for (auto at = static_cast<Code>(begin); at < memory_.bytes.size(); at += 4)
      memory_.put(BenchMemory::base + at, 4, draw_bits(garbage_, 32));
    return matrix.matrix;
  }

  template <class Source>
  void fill(const JobPlacement& matrix, Source source) {
    for (Code row = 0; row < matrix.rows; ++row)
      for (Code column = 0; column < matrix.columns; ++column)
        memory_.put(matrix.get_address(row, column), matrix.size, source(row, column));
  }

  BenchMemory& memory_;
  Random garbage_;
};

}  // namespace

TestVector::TestVector(const Case& test) {
  Builder builder(memory, test.seed);
  for (const JobSpec& spec : test.jobs) jobs.push_back(builder.add(spec, jobs.empty() ? EngineJob{} : jobs.back()));
  BenchMemory scratch = memory;
  for (const EngineJob& job : jobs) expected.push_back(run_reference(job, scratch));
}

}  // namespace tilebench::engine

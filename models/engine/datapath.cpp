#include "models/engine/datapath.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "models/numerics/small_float.hpp"

namespace tilebench::engine {
namespace {

constexpr int strip = 16;  ///< Sums that stay in host registers through a block.
constexpr std::uint32_t nan32 = 0x7FC00000;
constexpr std::uint16_t nan16 = 0x7E00;

template <class Value>
Value get_element(const std::byte* elements, int index) {
  Value value;
  std::memcpy(&value, elements + index * sizeof value, sizeof value);
  return value;
}

void widen(const std::byte* elements, int size, int count, std::uint32_t* words, int step) {
  if (size == 1) {
    for (int i = 0; i < count; ++i) words[i * step] = (get_element<std::uint8_t>(elements, i) ^ 0x80U) - 0x80U;
  } else if (size == 2) {
    for (int i = 0; i < count; ++i)
      words[i * step] = std::bit_cast<std::uint32_t>(half_to_float(get_element<std::uint16_t>(elements, i)));
  } else {
    for (int i = 0; i < count; ++i) words[i * step] = get_element<std::uint32_t>(elements, i);
  }
}

/// A product of two fp16 numbers is exact in a float, so this rounds as a fused multiply-add does.
template <class Number>
void accumulate_strip(const std::uint32_t* a, const std::uint32_t* b, int pitch, int steps, std::uint32_t* sums) {
  // GCC keeps a vector in memory if it is wider than the registers that every host has.
  constexpr int lanes = 4;
  using Lanes [[gnu::vector_size(lanes * 4)]] = Number;
  Lanes total[strip / lanes];
  std::memcpy(&total, sums, sizeof total);
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 4
    for (int part = 0; part < strip / lanes; ++part) {
      Lanes row;
      std::memcpy(&row, b + step * pitch + part * lanes, sizeof row);
      total[part] += std::bit_cast<Number>(a[step * pitch]) * row;
    }
  }
  std::memcpy(sums, &total, sizeof total);
}

}  // namespace

Datapath::Datapath(const Geometry& geometry)
    : rows_(geometry.get_tile_rows()),
      pitch_(static_cast<int>(round_up(geometry.get_block_depth(), strip))),
      a_(block_banks * pitch_ * pitch_),
      b_(a_),
      addends_(rows_ * pitch_),
      sums_(addends_),
      results_(addends_) {}

void Datapath::load_line(const EngineJob& job, const LinePlace& place, const std::byte* elements, int count) {
  if (place.part == OperandPart::d)
    return widen(elements, job.get_d_bytes(), count, &addends_[place.index * pitch_], 1);
  const bool is_a = place.part == OperandPart::a;
  const bool along_k = is_a ? !job.has(ENGINE_TRANSPOSE_A) : job.has(ENGINE_TRANSPOSE_B);
  std::uint32_t* block = &(is_a ? a_ : b_)[place.bank * pitch_ * pitch_];
  if (along_k)
    widen(elements, job.get_operand_bytes(), count, block + place.index, pitch_);
  else
    widen(elements, job.get_operand_bytes(), count, block + place.index * pitch_, 1);
}

void Datapath::begin_tile(const EngineJob& job) {
  if (job.has(ENGINE_ACCUMULATE))
    sums_ = addends_;
  else
    std::ranges::fill(sums_, 0);
}

void Datapath::multiply_block(const EngineJob& job, int bank, int steps) {
  const auto accumulate = job.has(ENGINE_FP16) ? accumulate_strip<float> : accumulate_strip<std::uint32_t>;
  const int block = bank * pitch_ * pitch_;
  for (int row = 0; row < rows_; ++row)
    for (int column = 0; column < pitch_; column += strip)
      accumulate(&a_[block + row], &b_[block + column], pitch_, steps, &sums_[row * pitch_ + column]);
}

void Datapath::end_tile() { results_.swap(sums_); }

void Datapath::store_line(const EngineJob& job, int index, std::byte* elements, int count) const {
  for (int i = 0; i < count; ++i) {
    const std::uint32_t word = results_[index * pitch_ + i];
    const auto value = std::bit_cast<float>(word);
    const bool is_nan = job.has(ENGINE_FP16) && std::isnan(value);
    if (job.get_c_bytes() == 2) {
      const std::uint16_t code = is_nan ? nan16 : float_to_half(value);
      std::memcpy(elements + i * sizeof code, &code, sizeof code);
    } else {
      std::memcpy(elements + i * sizeof word, is_nan ? &nan32 : &word, sizeof word);
    }
  }
}

}  // namespace tilebench::engine

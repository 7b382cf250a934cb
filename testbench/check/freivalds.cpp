#include <bit>
#include <cstdlib>

#include "models/base/parallel.hpp"
#include "models/base/random.hpp"
#include "testbench/check/reference.hpp"

namespace tilebench {
namespace {

using ModularVector = std::vector<std::uint64_t>;

/// An integer modulo 2^64. Anything else, such as NaN or 2.5, becomes a hash, which fails the test just as well.
std::uint64_t to_word(double value) {
  constexpr double shifter = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  const double shifted = value + shifter;
  if (shifted - shifter != value) [[unlikely]] {
    return mix_bits(std::bit_cast<std::uint64_t>(value)) | 1U;
  }
  return std::bit_cast<std::uint64_t>(shifted) - std::bit_cast<std::uint64_t>(shifter);
}

bool is_column_major(const MatrixView& view) {
  const MatrixView plain = view.simplify();
  if (plain.row.empty() || plain.column.empty()) return plain.column.empty();
  const auto cost = [](const StridedDim& digit) { return std::pair(digit.size < 8, std::abs(digit.stride)); };
  return cost(plain.row.back()) < cost(plain.column.back());
}

/// One group's matrix times a vector, read in the order in which it is stored.
ModularVector multiply_by_vector(const Operand& operand, const Tensors& tensors, Index group,
                                 const ModularVector& vector, int threads) {
  const Index rows = operand.view.get_row_count();
  const Index parts = rows * std::ssize(vector) < (1 << 18) ? 1 : threads;
  const bool by_column = is_column_major(operand.view);
  ModularVector product(rows);
  parallel_for(parts, threads, [&](Index part) {
    const Interval share = compute_balanced_share(rows, parts, part);
    RowReader reader(tensors[operand.tensor], by_column ? operand.view.transpose() : operand.view);
    if (by_column) {
      for (Index column = 0; column < std::ssize(vector); ++column) {
        const std::uint64_t factor = vector[column];
        std::uint64_t* sum = product.data() + share.begin;
        for (const double value : reader.read(group, column, share)) *sum++ += to_word(value) * factor;
      }
      return;
    }
    for (Index row = share.begin; row < share.end; ++row) {
      const std::uint64_t* factor = vector.data();
      std::uint64_t sum = 0;
      for (const double value : reader.read(group, row)) sum += to_word(value) * *factor++;
      product[row] = sum;
    }
  });
  return product;
}

}  // namespace

std::vector<Index> find_suspect_rows(const Matmul& step, const Tensors& before, const Tensors& after, Index group,
                                     std::uint64_t seed, int threads) {
  Random random(~seed, group + 1);
  ModularVector probe(step.get_n());
  for (auto& word : probe) word = random.next_bits();
  const ModularVector actual = multiply_by_vector(step.c, after, group, probe, threads);
  const ModularVector product =
      multiply_by_vector(step.a, before, group, multiply_by_vector(step.b, before, group, probe, threads), threads);
  const ModularVector addend =
      step.addend ? multiply_by_vector(*step.addend, before, group, probe, threads) : ModularVector(actual.size());
  std::vector<Index> rows;
  for (Index row = 0; row < std::ssize(actual); ++row) {
    if (actual[row] != product[row] + addend[row]) rows.push_back(row);
  }
  return rows;
}

}  // namespace tilebench

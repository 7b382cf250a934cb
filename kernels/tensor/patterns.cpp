#include "kernels/tensor/patterns.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/tensor/sparse_matrix.hpp"
#include "models/base/random.hpp"
#include "models/base/text.hpp"

namespace tilebench {
namespace {

/// Draws positions, as row * columns + column.
class PositionSampler {
 public:
  PositionSampler(const SparsePattern& grid, bool skewed, Random& random)
      : rows_(grid.rows), columns_(grid.columns), skewed_(skewed), random_(random) {}

  Index sample_positions() const { return rows_ * columns_; }
  Index draw() {
    if (!skewed_) return random_.next_below(sample_positions());
    const Index row = sample_skewed_index(rows_);
    return row * columns_ + sample_skewed_index(columns_);
  }

 private:
  Index sample_skewed_index(Index size) {
    const double unit = random_.next_unit();
    return static_cast<Index>(unit * unit * static_cast<double>(size));
  }

  Index rows_;
  Index columns_;
  bool skewed_;
  Random& random_;
};

/// Visits `count` different positions in rising order, with a bit for each position.
template <class Visit>
void sample_with_bitmap(PositionSampler& sampler, Index count, Visit visit) {
  // Past one half it is quicker to draw the holes, which a skewed pattern has at the other end.
  const bool holes = count > sampler.sample_positions() / 2;
  std::vector<std::uint64_t> hit(ceil_div(sampler.sample_positions(), 64));
  for (Index left = holes ? sampler.sample_positions() - count : count; left > 0;) {
    const Index position = holes ? sampler.sample_positions() - 1 - sampler.draw() : sampler.draw();
    left -= static_cast<Index>(~hit[position / 64] >> position % 64 & 1);
    hit[position / 64] |= std::uint64_t{1} << position % 64;
  }
  for (Index word = 0; word < std::ssize(hit); ++word) {
    for (std::uint64_t bits = holes ? ~hit[word] : hit[word]; bits != 0; bits &= bits - 1) {
      const Index position = word * 64 + std::countr_zero(bits);
      if (position < sampler.sample_positions()) visit(position);
    }
  }
}

/// The same where a bit for each position would outweigh the entries.
template <class Visit>
void sample_by_sorting(PositionSampler& sampler, Index count, Visit visit) {
  std::vector<Index> positions;
  while (std::ssize(positions) < count) {
    while (std::ssize(positions) < count) positions.push_back(sampler.draw());
    std::ranges::sort(positions);
    positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  }
  for (const Index position : positions) visit(position);
}

void add_scattered_group(SparsePattern& grid, Index count, PositionSampler sampler) {
  Index row_end = grid.columns;
  const auto end_rows_before = [&](Index position) {
    for (; row_end <= position; row_end += grid.columns) grid.row_starts.push_back(grid.get_nonzero_count());
  };
  const auto add = [&](Index position) {
    end_rows_before(position);
    grid.column_of.push_back(static_cast<std::int32_t>(position - row_end + grid.columns));
  };
  constexpr Index max_bits_per_entry = 256;
  if (sampler.sample_positions() <= count * max_bits_per_entry) {
    sample_with_bitmap(sampler, count, add);
  } else {
    sample_by_sorting(sampler, count, add);
  }
  end_rows_before(sampler.sample_positions());
}

void add_n_of_m_group(SparsePattern& grid, Index kept, Index run, Random& random) {
  for (Index row = 0; row < grid.rows; ++row) {
    for (Index start = 0; start < grid.columns; start += run) {
      Index expected = kept;
      for (Index step = 0; expected > 0 && start + step < grid.columns; ++step) {
        if (random.next_below(run - step) >= expected) continue;
        grid.column_of.push_back(static_cast<std::int32_t>(start + step));
        --expected;
      }
    }
    grid.row_starts.push_back(grid.get_nonzero_count());
  }
}

Index count_blocks_per_group(const PatternSpec& spec, Index position_count) {
  const double density = spec.kind == PatternSpec::Distribution::n_of_m
                             ? static_cast<double>(spec.kept) / static_cast<double>(spec.run)
                             : spec.density;
  // A decimal density is a hair too large as often as not, and 0.07 of 100 is 7.
  return static_cast<Index>(std::ceil(density * static_cast<double>(position_count) * (1 - 0x1p-50)));
}

}  // namespace

SparsePattern generate_pattern(const PatternSpec& spec) {
  if (std::max(multiply_checked(spec.groups, spec.rows), spec.columns) > max_sparse_dimension) {
    throw Infeasible(std::format("sparse weights have at most {} rows, over all groups, and as many columns",
                                 format_thousands(max_sparse_dimension)));
  }
  SparsePattern grid{spec.groups, ceil_div(spec.rows, spec.block), ceil_div(spec.columns, spec.block), 1, {0}};
  const Index count = count_blocks_per_group(spec, grid.rows * grid.columns);
  const Index entries = spec.groups * count * std::min(spec.block, spec.rows) * std::min(spec.block, spec.columns);
  if (entries > max_sparse_entries) {
    throw Infeasible(std::format("the pattern needs {} entries, and can have {}; lower the shape or the density",
                                 format_thousands(entries), format_thousands(max_sparse_entries)));
  }
  grid.column_of.reserve(spec.groups * count);
  constexpr std::uint64_t pattern_stream = 0x5BA25E;
  Random random(spec.seed, pattern_stream);
  for (Index group = 0; group < spec.groups; ++group) {
    if (spec.kind == PatternSpec::Distribution::n_of_m) {
      add_n_of_m_group(grid, spec.kept, spec.run, random);
    } else {
      add_scattered_group(grid, count, PositionSampler(grid, spec.kind == PatternSpec::Distribution::skewed, random));
    }
  }
  if (spec.block == 1) return grid;
  return to_element_pattern(grid, spec.block, spec.rows, spec.columns);
}

}  // namespace tilebench

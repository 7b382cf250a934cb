#include "kernels/ipu_sparse/meta_info.hpp"

#include <algorithm>

namespace tilebench::ipu::sparse {
namespace {

enum Field : std::uint8_t { id_field, rows_field, longest_field, blocks_low_field, blocks_high_field };

[[noreturn]] void throw_overrun() { throw SimulationFault("a bucket's meta-info runs past its end"); }

}  // namespace

Index compute_header_words(const SparseProblem& problem, Index workers) {
  const Index gradient_entries = problem.is_dynamic() && problem.has(Pass::weight_gradient) ? 1 : 0;
  return problem.edge == 1 ? 9 + 5 * workers * (1 + gradient_entries) : 7 + 4 * workers * gradient_entries;
}

std::span<const MetaWord> Subgroup::get_checked_columns(std::span<const MetaWord> row) {
  if (std::ssize(row) < words_per_row || std::ssize(row) < words_per_row + row[1]) throw_overrun();
  return row.subspan(words_per_row, row[1]);
}

std::optional<Subgroup> SubgroupReader::read_next() {
  if (rest_.empty()) throw_overrun();
  if (rest_[id_field] == 0) return std::nullopt;
  if (std::ssize(rest_) < header_) throw_overrun();
  const SubgroupSize size{rest_[rows_field], rest_[blocks_low_field] + (Index{rest_[blocks_high_field]} << 16),
                          rest_[longest_field]};
  const Index body = words_per_row * size.rows + size.blocks;
  if (std::ssize(rest_) < header_ + body) throw_overrun();
  const Subgroup subgroup{rest_[id_field], size, slot_, rest_.subspan(header_, body)};
  slot_ += size.blocks;
  rest_ = rest_.subspan(header_ + body);
  return subgroup;
}

Cycles compute_bucket_cycles(const Config& config, const VertexVariant& kernel, SubgroupReader reader, Index id) {
  Cycles cycles = 0;
  while (const auto subgroup = reader.read_next())
    cycles += subgroup->id == id ? compute_subgroup_cycles(config, kernel, subgroup->size)
                                 : config.sparse_timing.skipped_subgroup;
  return cycles;
}

void Bucket::add_subgroup(Index id, std::span<const CellEntry> entries, Index header) {
  const Index start = std::ssize(words) - 1;
  words.reserve(start + header + entries.size() + words_per_row * (entries.back().row - entries.front().row + 1) + 1);
  words.resize(start + header);
  blocks.reserve(blocks.size() + entries.size());
  MetaWord rows = 0;
  MetaWord longest = 0;
  for (auto entry = entries.begin(); entry != entries.end(); ++rows) {
    const auto end =
        std::find_if(entry, entries.end(), [&](const CellEntry& other) { return other.row != entry->row; });
    words.push_back(static_cast<MetaWord>(entry->row));
    words.push_back(static_cast<MetaWord>(end - entry));
    longest = std::max(longest, words.back());
    for (; entry != end; ++entry) {
      words.push_back(static_cast<MetaWord>(entry->column));
      blocks.push_back(entry->block);
    }
  }
  words.push_back(0);
  words[start + id_field] = static_cast<MetaWord>(id);
  words[start + rows_field] = rows;
  words[start + longest_field] = longest;
  words[start + blocks_low_field] = static_cast<MetaWord>(entries.size());
  words[start + blocks_high_field] = static_cast<MetaWord>(entries.size() >> 16);
}

}  // namespace tilebench::ipu::sparse

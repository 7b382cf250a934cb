#include "kernels/pulp/sparse/bands.hpp"

#include <algorithm>
#include <numeric>

#include "models/pulp/config.hpp"

namespace tilebench::pulp::sparse {
namespace {

/// The fixed cost of a line, in units of one entry.
constexpr Index line_weight = 2;

Interval get_row_entries(const SparsePattern& pattern, Index group, Index row) {
  const Index position = group * pattern.rows + row;
  return {pattern.row_starts[position], pattern.row_starts[position + 1]};
}

std::vector<CsrLine> list_lines(const SparsePattern& pattern, PassKind kind, const Band& band) {
  const bool by_column = kind == PassKind::input_gradient;
  std::vector<CsrLine> lines(by_column ? pattern.columns : band.rows.size());
  for (std::int32_t number = 0; number < std::ssize(lines); ++number) {
    lines[number].number = number;
    if (!by_column)
      lines[number].entries =
          static_cast<std::int32_t>(get_row_entries(pattern, band.group, band.rows.begin + number).size());
  }
  for (Index entry = band.entries.begin; by_column && entry < band.entries.end; ++entry)
    ++lines[pattern.column_of[entry]].entries;
  return lines;
}

/// Uses a counting sort, because the planner sorts many thousands of short lists.
std::vector<CsrLine> sort_by_entry_count(const std::vector<CsrLine>& lines) {
  const std::int32_t max = std::ranges::max(lines, {}, &CsrLine::entries).entries;
  std::vector<std::int32_t> next(max + 1);
  for (const CsrLine& line : lines) ++next[max - line.entries];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
  std::vector<CsrLine> sorted(lines.size());
  for (const CsrLine& line : lines) sorted[next[max - line.entries]++] = line;
  return sorted;
}

/// The part of each line.
std::vector<Index> assign_owners(const std::vector<CsrLine>& lines, LineDistribution cut, Index parts) {
  const Index count = std::ssize(lines);
  std::vector<Index> owners(count);
  if (cut == LineDistribution::equal) {
    for (Index part = 0; part < parts; ++part) {
      const Interval share = compute_balanced_share(count, parts, part);
      std::fill(owners.begin() + share.begin, owners.begin() + share.end, part);
    }
  } else if (cut == LineDistribution::nonzeros) {
    // A line is assigned to the part that contains its midpoint. A small constant weight distributes the empty lines.
    const auto weight = [](const CsrLine& line) { return 64 * Index{line.entries} + 1; };
    const Index total = std::transform_reduce(lines.begin(), lines.end(), Index{0}, std::plus{}, weight);
    for (Index line = 0, before = 0; line < count; before += weight(lines[line++]))
      owners[line] = (2 * before + weight(lines[line])) * parts / (2 * total);
  } else {
    // The load and the part index are packed into one integer, so that the minimum needs no branch.
    std::vector<Index> loads(parts);
    std::ranges::iota(loads, 0);
    for (const CsrLine& line : sort_by_entry_count(lines)) {
      Index min = loads.front();
      for (const Index load : loads) min = std::min(min, load);
      owners[line.number] = min & (max_cores - 1);
      loads[owners[line.number]] += max_cores * (line.entries + (line.entries > 0 ? line_weight : 1));
    }
  }
  return owners;
}

Index get_index_bytes(PassKind kind, const CorePart& part) {
  const Index lines = std::ssize(part.lines);
  return 2 * (kind == PassKind::input_gradient ? 2 * lines + 2 * part.entries : 3 * lines + part.entries);
}

using IndexWords = std::vector<std::uint16_t>;

void append(IndexWords& words, std::initializer_list<Index> values) {
  for (const Index value : values) words.push_back(static_cast<std::uint16_t>(value));
}

void encode_rows(const SparsePattern& pattern, Index element_bytes, const Band& band, IndexWords& words) {
  for (const CorePart& part : band.parts) {
    for (const CsrLine& line : part.lines) {
      const Interval entries = get_row_entries(pattern, band.group, band.rows.begin + line.number);
      append(words, {line.number, line.entries, entries.begin - band.entries.begin});
      for (Index entry = entries.begin; entry < entries.end; ++entry)
        append(words, {pattern.column_of[entry] * element_bytes});
    }
  }
}

void encode_columns(const SparsePattern& pattern, Index element_bytes, const Band& band, IndexWords& words) {
  std::vector<std::size_t> next_word(pattern.columns);
  for (const CorePart& part : band.parts) {
    for (const CsrLine& line : part.lines) {
      append(words, {line.number, line.entries});
      next_word[line.number] = words.size();
      words.resize(words.size() + 2 * line.entries);
    }
  }
  for (Index row = 0; row < band.rows.size(); ++row) {
    const Interval entries = get_row_entries(pattern, band.group, band.rows.begin + row);
    for (Index entry = entries.begin; entry < entries.end; ++entry) {
      std::size_t& at = next_word[pattern.column_of[entry]];
      words[at++] = static_cast<std::uint16_t>(row * element_bytes);
      words[at++] = static_cast<std::uint16_t>((entry - band.entries.begin) * element_bytes);
    }
  }
}

}  // namespace

std::vector<Band> split_bands(const SparsePattern& pattern, Index count, double row_weight) {
  std::vector<Band> bands;
  for (Index group = 0; group < pattern.groups; ++group) {
    const auto starts = std::span(pattern.row_starts).subspan(group * pattern.rows);
    const auto weight_before = [&](Index row) {
      return static_cast<double>(starts[row] - starts[0]) + row_weight * static_cast<double>(row);
    };
    const double each = weight_before(pattern.rows) / static_cast<double>(count);
    const auto band_of = [&](Index row) {
      return static_cast<Index>((weight_before(row) + weight_before(row + 1)) / (2 * each));
    };
    for (Index first = 0, end = 0; first < pattern.rows; first = end) {
      end = first + 1;
      while (end < pattern.rows && band_of(end) == band_of(first) && end - first < max_band_extent &&
             starts[end + 1] - starts[first] <= max_band_extent)
        ++end;
      bands.push_back({group, {first, end}, {starts[first], starts[end]}});
    }
  }
  return bands;
}

void distribute_lines(const SparsePattern& pattern, PassKind kind, LineDistribution cut, Index parts, bool narrows,
                      std::span<Band> bands) {
  Index encoded = 0;
  for (Band& band : bands) {
    const bool writes_all = band.rows.begin == 0 || (narrows && band.rows.end == pattern.rows);
    const bool keeps_empty = kind == PassKind::forward || (kind == PassKind::input_gradient && writes_all);
    const std::vector<CsrLine> lines = list_lines(pattern, kind, band);
    const std::vector<Index> owners = assign_owners(lines, cut, parts);
    band.parts.assign(parts, {});
    for (const CsrLine& line : lines) {
      CorePart& part = band.parts[owners[line.number]];
      if (line.entries > 0 || keeps_empty) part.lines.push_back(line);
      part.entries += line.entries;
    }
    Index bytes = 0;
    for (CorePart& part : band.parts) {
      part.index_offset = bytes;
      bytes += get_index_bytes(kind, part);
    }
    band.index = {encoded, encoded + bytes};
    encoded += bytes;
  }
}

std::vector<std::uint16_t> encode_lines(const SparsePattern& pattern, PassKind kind, Index element_bytes,
                                        std::span<const Band> bands) {
  IndexWords words;
  for (const Band& band : bands)
    (kind == PassKind::input_gradient ? encode_columns : encode_rows)(pattern, element_bytes, band, words);
  return words;
}

}  // namespace tilebench::pulp::sparse

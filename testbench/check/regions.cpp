// Queries on a plan's regions: which unit computed an element, and whether all multiplications are covered.

#include <array>
#include <set>

#include "models/base/text.hpp"
#include "testbench/check/check.hpp"

namespace tilebench {
namespace {

/// The rows and columns of the wrong tensor that a region contributes to.
std::pair<Interval, Interval> get_output_block(const WorkRegion& region, const Workload& workload) {
  if (!workload.pattern) return {region.m, region.n};
  const std::array<std::pair<Interval, Interval>, 3> blocks{
      {{region.m, region.n}, {region.m, region.k}, {region.n, region.k}}};
  return blocks.at(static_cast<std::size_t>(workload.sparse_products.at(region.step).kind));
}

std::set<int> find_owners(const Mismatch& mismatch, const Workload& workload, const Plan& plan) {
  std::set<int> units;
  const auto& sparse = workload.sparse_products;
  if (workload.pattern && !std::ranges::contains(sparse, mismatch.tensor, &SparseProduct::out)) return units;
  for (const WorkRegion& region : plan.compute_regions()) {
    if (region.step != mismatch.step || !region.group.contains(mismatch.group)) continue;
    const auto [rows, columns] = get_output_block(region, workload);
    if (rows.contains(mismatch.row) && columns.contains(mismatch.column)) units.insert(region.unit);
  }
  return units;
}

Shape compute_coordinates(const Mismatch& mismatch, const TensorInfo& tensor) {
  if (tensor.is_sparse && mismatch.step >= 0) return {mismatch.row, mismatch.column};
  Shape place(tensor.shape.size());
  Index rest = mismatch.element;
  for (auto axis = std::ssize(place) - 1; axis >= 0; --axis)
    place[axis] = std::exchange(rest, rest / tensor.shape[axis]) % tensor.shape[axis];
  return place;
}

}  // namespace

std::string describe(const Mismatch& mismatch, const Workload& workload, const Plan& plan) {
  const TensorInfo& tensor = workload.tensors[mismatch.tensor];
  std::string text =
      std::format("{}[{}] is {:.9g}, not {:.9g}", tensor.name, format_list(compute_coordinates(mismatch, tensor), ","),
                  mismatch.actual, mismatch.expected);
  const std::set<int> units = find_owners(mismatch, workload, plan);
  if (units.empty()) return text;
  const auto shown = std::min<Index>(std::ssize(units), 8);
  return std::format("{}; computed by {}{} {}{}", text, plan.get_summary().unit, units.size() > 1 ? "s" : "",
                     format_list(std::ranges::subrange(units.begin(), std::next(units.begin(), shown)), ", "),
                     shown < std::ssize(units) ? std::format(" and {} more", std::ssize(units) - shown) : "");
}

std::optional<std::string> verify_coverage(const Workload& workload, const std::vector<WorkRegion>& regions) {
  // A box is a signed sum of the orthants at its 16 corners, so boxes tile the whole just when the corners cancel.
  std::map<std::array<Index, 5>, int> corners;
  const auto add = [&](const WorkRegion& box, int weight) {
    const std::array sides{box.group, box.m, box.k, box.n};
    for (unsigned corner = 0; corner < 16; ++corner) {
      std::array<Index, 5> key{box.step};
      for (std::size_t side = 0; side < sides.size(); ++side)
        key[side + 1] = (corner >> side & 1U) != 0 ? sides[side].end : sides[side].begin;
      corners[key] += std::popcount(corner) % 2 == 0 ? weight : -weight;
    }
  };
  for (const WorkRegion& region : regions) add(region, 1);
  for (int index = 0; const Matmul& step : workload.matmuls) {
    add({index++, 0, {0, step.get_group_count()}, {0, step.get_m()}, {0, step.get_k()}, {0, step.get_n()}}, -1);
  }
  for (const auto& [key, excess] : corners) {
    if (excess == 0) continue;
    return std::format("in step {}, the product at group {}, m {}, k {}, n {} is {}", key[0], key[1], key[2], key[3],
                       key[4], excess < 0 ? "missing" : "formed once too often");
  }
  return std::nullopt;
}

}  // namespace tilebench

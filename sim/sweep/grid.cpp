#include "sim/sweep/grid.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "models/base/text.hpp"
#include "sim/scenario/inputs.hpp"
#include "sim/scenario/layer_options.hpp"
#include "sim/scenario/op_keys.hpp"

namespace tilebench {
namespace {

void drop_repeats(std::vector<std::string>& texts) {
  std::set<std::string> seen;
  std::erase_if(texts, [&](const std::string& text) { return !seen.insert(text).second; });
}

void drop_repeats(SweepAxis& axis) {
  if (axis.values.empty()) throw InputError(std::format("the sweep gives no values for {}", axis.key));
  std::set<std::string> seen;
  std::erase_if(axis.values, [&](const Setting& value) { return !seen.insert(value.text).second; });
}

}  // namespace

SweepGrid::SweepGrid(const Registry& registry, Scenario scenario) : scenario_(std::move(scenario)) {
  if (scenario_.layers.empty()) throw InputError("a sweep needs layers, from a scenario, a topology or --shape");
  if (scenario_.strategies.empty()) scenario_.strategies = {"auto"};
  drop_repeats(scenario_.strategies);
  for (SweepAxis& axis : scenario_.sweep) drop_repeats(axis);
  if (!std::ranges::contains(scenario_.sweep, "op", &SweepAxis::key)) scenario_.require_keys_used();
  machines_ = load_machines(registry, scenario_.hardware, scenario_.set);
  for (Index layer = 0; layer < std::ssize(scenario_.layers); ++layer)
    for (Index machine = 0; machine < std::ssize(machines_); ++machine) add_block(layer, machine);
  check_values();
  require_inputs_known(scenario_);
}

std::vector<std::string> SweepGrid::get_axis_keys() const {
  std::vector<std::string> keys;
  keys.reserve(scenario_.sweep.size());
  for (const SweepAxis& axis : scenario_.sweep) keys.push_back(axis.key);
  return keys;
}

std::map<std::string, std::string> SweepGrid::format_layer_keys(const Point& point) const {
  std::map<std::string, std::string> keys = point.settings.get_texts();
  if (!scenario_.imported_nodes.empty()) keys.merge(format_node_keys(scenario_.imported_nodes[point.layer]));
  return keys;
}

bool SweepGrid::is_axis_applicable(const SweepAxis& axis, const PointBlock& block) const {
  if (is_layer_key(axis.key))
    return std::ranges::contains(scenario_.sweep, "op", &SweepAxis::key) ||
           is_key_applicable(axis.key, scenario_.merge_settings(scenario_.layers[block.layer]));
  // A key that no machine has stays in, for the machine to refuse by name.
  const auto has_key = [&](const MachineSpec& machine) { return machine.parameters.contains(axis.key); };
  return has_key(machines_[block.machine]) || std::ranges::none_of(machines_, has_key);
}

void SweepGrid::add_block(Index layer, Index machine) {
  PointBlock block{layer, machine};
  const Index first = blocks_.empty() ? 0 : size();
  Index count = std::ssize(scenario_.strategies);
  for (std::size_t axis = 0; axis < scenario_.sweep.size() && count <= max_points; ++axis) {
    if (!is_axis_applicable(scenario_.sweep[axis], block)) continue;
    block.axes.push_back(axis);
    count *= std::ssize(scenario_.sweep[axis].values);
  }
  if (first + count > max_points)
    throw InputError(std::format("the sweep has more than {} points; split it", format_thousands(max_points)));
  block.points = {first, first + count};
  blocks_.push_back(std::move(block));
}

const SweepGrid::PointBlock& SweepGrid::get_block(Index number) const {
  return *std::ranges::partition_point(blocks_, [&](const PointBlock& block) { return block.points.end <= number; });
}

Settings SweepGrid::get_axis_values(const PointBlock& block, Index combination) const {
  Settings values;
  for (const auto position : std::views::reverse(block.axes)) {
    const SweepAxis& axis = scenario_.sweep[position];
    values.set(axis.key, axis.values[combination % axis.values.size()]);
    combination /= std::ssize(axis.values);
  }
  return values;
}

Point SweepGrid::make_point(const PointBlock& block, const Settings& values) const {
  Point point{block.layer, block.machine, {}, scenario_.layers[block.layer]};
  for (const auto& [key, value] : values.get_entries())
    (is_layer_key(key) ? point.settings : point.changes).set(key, value);
  point.settings = scenario_.merge_settings(point.settings);
  return point;
}

Point SweepGrid::get_point(Index number) const {
  const PointBlock& block = get_block(number);
  const auto [combination, strategy] = std::div(number - block.points.begin, std::ssize(scenario_.strategies));
  Point point = make_point(block, get_axis_values(block, combination));
  point.strategy = scenario_.strategies[strategy];
  return point;
}

// A value may be invalid only in some combinations, such as more FPUs than cores; those points are infeasible. A value
// that is invalid in all combinations is an input error. Only combinations with a value not yet known to be valid are
// tried.
void SweepGrid::check_values() const {
  std::set<std::string> proven;
  std::map<std::string, std::string> first_error;
  std::vector<std::string> in_order;
  for (const PointBlock& block : blocks_) {
    for (Index combination = 0; combination < block.points.size() / std::ssize(scenario_.strategies); ++combination) {
      const Settings values = get_axis_values(block, combination);
      std::vector<std::string> parts{std::format("layer {}", block.layer), std::format("machine {}", block.machine)};
      for (const auto& [key, value] : values.get_entries()) parts.push_back(key + "=" + value.text);
      if (std::ranges::all_of(parts, [&](const std::string& part) { return proven.contains(part); })) continue;
      try {
        const Point point = make_point(block, values);
        machines_[block.machine].with_overrides(point.changes);
        scenario_.build_layer_at(point.layer, point.settings);
        if (point.settings.has("waveform")) point.settings.reject("waveform", "is for one run, not for a sweep");
        proven.insert(parts.begin(), parts.end());
      } catch (const InputError& error) {
        for (const std::string& part : parts)
          if (first_error.emplace(part, error.what()).second) in_order.push_back(part);
      }
    }
  }
  for (const std::string& part : in_order)
    if (!proven.contains(part)) throw InputError(first_error.at(part));
  for (const SweepAxis& axis : scenario_.sweep) {
    const Setting& value = axis.values.front();
    if (!proven.contains(axis.key + "=" + value.text))
      throw InputError(std::format("{}: {} applies to none of the layers", value.origin, axis.key));
  }
}

}  // namespace tilebench

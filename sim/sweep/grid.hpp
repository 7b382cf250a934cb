// The points of a sweep, by number: each layer, on each machine, at each value of each axis, under each strategy.
#pragma once

#include "sim/hardware/machine_spec.hpp"
#include "sim/output/result.hpp"
#include "sim/scenario/scenario.hpp"

namespace tilebench {

struct Point {
  Index layer = 0;
  Index machine = 0;
  Settings changes;   ///< The hardware axes' values.
  Settings settings;  ///< Ready for build_layer.
  std::string strategy;
};

class SweepGrid {
 public:
  static constexpr Index max_points = 10'000'000;

  /// An axis that no machine or layer has, or a value that is wrong in every combination, throws InputError.
  SweepGrid(const Registry& registry, Scenario scenario);

  const Scenario& get_scenario() const { return scenario_; }
  /// The machines with the scenario's [set] applied, but no axis values.
  const std::vector<MachineSpec>& get_machines() const { return machines_; }
  std::vector<std::string> get_axis_keys() const;

  Index size() const { return blocks_.back().points.end; }
  Point get_point(Index number) const;
  /// The keys that describe the point's layer completely, as text.
  std::map<std::string, std::string> format_layer_keys(const Point& point) const;
  Index get_layer(Index number) const { return get_block(number).layer; }

 private:
  /// The points of one layer on one machine, over those axes that mean something there.
  struct PointBlock {
    Index layer = 0;
    Index machine = 0;
    std::vector<std::size_t> axes{};
    Interval points{};
  };

  bool is_axis_applicable(const SweepAxis& axis, const PointBlock& block) const;
  void add_block(Index layer, Index machine);
  const PointBlock& get_block(Index number) const;
  /// The values that the block's axes take in its combination of this number. The last axis moves fastest.
  Settings get_axis_values(const PointBlock& block, Index combination) const;
  Point make_point(const PointBlock& block, const Settings& values) const;
  void check_values() const;

  Scenario scenario_;
  std::vector<MachineSpec> machines_;
  std::vector<PointBlock> blocks_;
};

}  // namespace tilebench

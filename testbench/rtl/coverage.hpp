// Functional coverage. The points have the names that docs/developer/verification-plan.md gives them.
#pragma once

#include "testbench/rtl/bench.hpp"

namespace tilebench::engine {

struct CoveragePoint {
  std::string name;
  Index hits = 0;  ///< Jobs that reached it, in cases that passed.
};

class FunctionalCoverage {
 public:
  /// Points that this geometry cannot reach are left out.
  explicit FunctionalCoverage(const Geometry& geometry);

  void sample(const TestVector& test_vector, const BusEvents& bus);
  const std::vector<CoveragePoint>& get_points() const { return points_; }

 private:
  Geometry geometry_;
  std::vector<CoveragePoint> points_;
};

}  // namespace tilebench::engine

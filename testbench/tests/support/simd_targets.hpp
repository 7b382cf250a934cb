#pragma once

#include <hwy/targets.h>

namespace tilebench::test {

/// Runs the body once as each instruction set that this CPU has, down to plain scalar code.
template <class Body>
void for_each_simd_target(const Body& body) {
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  } const restore;
  for (auto targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    hwy::SetSupportedTargetsForTest(targets);
    body();
  }
}

}  // namespace tilebench::test

#pragma once

#include <string_view>

#include "models/base/integers.hpp"

namespace tilebench {

/// Receives the activity of each tile, core, DMA channel or engine during a run. Models take a nullable pointer.
class TraceSink {
 public:
  virtual ~TraceSink() = default;

  /// Returns the track with this name, creating it if necessary. All tracks are requested before a run's first span.
  virtual int track(std::string_view name) = 0;
  /// [begin, end) in cycles since the run began. A track's spans come in order and do not overlap.
  virtual void span(int track, std::string_view activity, Cycles begin, Cycles end) = 0;
};

}  // namespace tilebench

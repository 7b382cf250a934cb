// The partition of a tile of c between the engine and the cores.
#pragma once

#include "models/base/integers.hpp"

namespace tilebench::pulp {

struct Rectangle {
  Index m = 0;
  Index n = 0;

  bool operator==(const Rectangle&) const = default;
};

/// The subtile that the cores compute if their throughput is `balance` percent of the engine's, whose cost is rounded
/// up to whole blocks. The engine's region consists of whole blocks where possible. The subtile may be empty, or the
/// whole tile.
Rectangle compute_core_subtile(Rectangle tile, Rectangle block, Index balance);

}  // namespace tilebench::pulp

#include "kernels/pulp/engine/tile_partition.hpp"

#include <algorithm>
#include <tuple>

namespace tilebench::pulp {

Rectangle compute_core_subtile(Rectangle tile, Rectangle block, Index balance) {
  if (balance == 0) return {};
  const Rectangle blocks{ceil_div(tile.m, block.m), ceil_div(tile.n, block.n)};
  const auto area = [](Index m, Index n) { return static_cast<double>(m) * static_cast<double>(n); };
  const double block_time = area(block.m, block.n);
  const double element_time = 100 / static_cast<double>(balance);
  // The subtile takes the partial blocks first.
  const auto height = [&](Index rows) { return tile.m - (blocks.m - rows) * block.m; };
  const auto width = [&](Index columns) { return tile.n - (blocks.n - columns) * block.n; };

  Rectangle best;
  auto min = std::tuple(area(blocks.m, blocks.n) * block_time, 0.0, Index{0});
  for (Index rows = 1; rows <= blocks.m; rows += 1 + rows / 16) {
    // Tries the two widths nearest to the one at which the cores and the engine finish together.
    const double column_time = area(height(rows), block.n) * element_time + static_cast<double>(rows) * block_time;
    const auto even = static_cast<Index>(area(blocks.m, blocks.n) * block_time / column_time);
    for (const Index near : {even, even + 1, even + 2}) {
      const Index columns = std::clamp<Index>(near, 1, blocks.n);
      const Rectangle subtile{height(rows), width(columns)};
      const double cores = area(subtile.m, subtile.n) * element_time;
      const double engine = (area(blocks.m, blocks.n) - area(rows, columns)) * block_time;
      // Ties prefer the fewest bank accesses, and then the most nearly square subtile.
      const auto merit = std::tuple(std::max(cores, engine), cores, subtile.m + subtile.n);
      if (merit < min) std::tie(min, best) = std::pair(merit, subtile);
    }
  }
  return best;
}

}  // namespace tilebench::pulp

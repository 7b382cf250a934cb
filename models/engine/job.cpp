#include "models/engine/job.hpp"

namespace tilebench::engine {
namespace {

constexpr std::uint32_t size_mask = 0xFFFFFF;
/// The cycles of a job in which neither the array nor the lanes work: the pipelines filling and draining.
constexpr Cycles latency = 12;
/// Cycles from a tile's last multiplication to its first store.
constexpr Cycles store_latency = 9;

/// Counts beats, which are the cycles of the lanes. Every tile and block counts as aligned like the first.
class BeatCounter {
 public:
  BeatCounter(const Geometry& geometry, const EngineJob& job) : geometry_(geometry), job_(job) {}

  Cycles get_first_block(Index rows, Index cols) const {
    return count_block_lines(rows, cols, std::min<Index>(job_.k, geometry_.get_block_depth())) +
           count_addend_lines(rows, cols);
  }
  Cycles count_loads(Index rows, Index cols) const {
    const Index depth = geometry_.get_block_depth();
    return job_.k / depth * count_block_lines(rows, cols, depth) + count_block_lines(rows, cols, job_.k % depth) +
           count_addend_lines(rows, cols);
  }
  Cycles count_stores(Index rows, Index cols) const { return count_lines(job_.c, rows, cols, job_.get_c_bytes()); }

 private:
  Cycles count_lines(const Matrix& matrix, Index count, Index length, int size) const {
    // The offset within a word repeats after four lines.
    Cycles beats = 0;
    for (Index line = 0; line < 4 && length != 0; ++line) {
      const Index skew = (matrix.address + line * matrix.stride) % 4;
      beats += ceil_div(count - line, 4) * ceil_div(skew + length * size, 4 * geometry_.ports);
    }
    return beats;
  }
  Cycles count_block_lines(Index rows, Index cols, Index depth) const {
    const int size = job_.get_operand_bytes();
    return (job_.has(ENGINE_TRANSPOSE_A) ? count_lines(job_.a, depth, rows, size)
                                         : count_lines(job_.a, rows, depth, size)) +
           (job_.has(ENGINE_TRANSPOSE_B) ? count_lines(job_.b, cols, depth, size)
                                         : count_lines(job_.b, depth, cols, size));
  }
  Cycles count_addend_lines(Index rows, Index cols) const {
    return job_.has(ENGINE_ACCUMULATE) ? count_lines(job_.d, rows, cols, job_.get_d_bytes()) : 0;
  }

  const Geometry& geometry_;
  const EngineJob& job_;
};

}  // namespace

std::string Geometry::format_geometry() const { return std::format("{}x{}x{}", rows, cols, ports); }

void EngineJob::write(std::uint32_t offset, std::uint32_t value) {
  const std::array fields{&a.address, &b.address, &c.address, &d.address, &a.stride, &b.stride,
                          &c.stride,  &d.stride,  &m,         &k,         &n,        &flags};
  if (offset < ENGINE_A || offset > ENGINE_FLAGS || offset % 4 != 0) return;
  *fields[(offset - ENGINE_A) / 4] = offset <= ENGINE_D ? value : value & size_mask;
}

std::array<std::pair<EngineRegister, std::uint32_t>, 12> EngineJob::list_register_writes() const {
  return {{{ENGINE_A, a.address},
           {ENGINE_B, b.address},
           {ENGINE_C, c.address},
           {ENGINE_D, d.address},
           {ENGINE_A_STRIDE, a.stride},
           {ENGINE_B_STRIDE, b.stride},
           {ENGINE_C_STRIDE, c.stride},
           {ENGINE_D_STRIDE, d.stride},
           {ENGINE_M, m},
           {ENGINE_K, k},
           {ENGINE_N, n},
           {ENGINE_FLAGS, flags}}};
}

Cycles estimate_job_cycles(const Geometry& geometry, const EngineJob& job) {
  if (job.is_empty()) return 2;
  const BeatCounter beats(geometry, job);
  const Cycles steps = 4 * Cycles{job.k};
  const auto period = [&](Index rows, Index cols) {
    return std::max(steps, beats.count_stores(rows, cols) + std::max(beats.count_loads(rows, cols), store_latency));
  };
  const Index rows = geometry.get_tile_rows(), cols = geometry.get_tile_cols();
  const Index above = (job.m - 1) / rows, left = (job.n - 1) / cols;
  const Index last_rows = job.m - above * rows, last_cols = job.n - left * cols;
  const Cycles earlier_tiles = multiply_checked(above * left, period(rows, cols)) + above * period(rows, last_cols) +
                               left * period(last_rows, cols);
  const Cycles last_tile =
      std::max(steps, beats.count_loads(last_rows, last_cols) - beats.get_first_block(last_rows, last_cols));
  return latency + beats.get_first_block(std::min<Index>(job.m, rows), std::min<Index>(job.n, cols)) + earlier_tiles +
         last_tile + beats.count_stores(last_rows, last_cols);
}

}  // namespace tilebench::engine

#pragma once

#include <algorithm>
#include <vector>

#include "models/base/integers.hpp"

namespace tilebench {

/// Assigns offsets to buffers in several memory spaces: the tiles of an IPU, or the levels of a PULP chip. Live ranges
/// nest, so each space is a stack. An allocation never fails: callers compare the peak with the capacity, and can
/// therefore report how much memory a plan needs.
class BufferAssigner {
 public:
  /// The alignment of every buffer in bytes: the width of the IPU's loads and of the PULP DMA.
  static constexpr Index alignment = 8;
  /// The top of each space.
  using Mark = std::vector<Index>;

  explicit BufferAssigner(std::size_t space_count) : tops_(space_count), peaks_(space_count) {}

  /// Returns the offset of a new buffer of `bytes` bytes.
  Index allocate(std::size_t space, Index bytes) {
    constexpr Index max_bytes = Index{1} << 56;  // Exceeds every capacity, and keeps the sums from overflowing.
    const Index offset = tops_.at(space);
    tops_[space] += round_up(std::min(bytes, max_bytes), alignment);
    peaks_[space] = std::max(peaks_[space], tops_[space]);
    return offset;
  }

  const Mark& get_mark() const { return tops_; }
  /// Ends the live ranges of all buffers that were allocated after `mark` was taken.
  void release(const Mark& mark) { tops_ = mark; }

  const std::vector<Index>& get_peaks() const { return peaks_; }

 private:
  Mark tops_;
  std::vector<Index> peaks_;
};

}  // namespace tilebench

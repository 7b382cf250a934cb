// One sparse pass with all choices made: its bands, its buffers in L1, and the stages that run it.
#pragma once

#include "kernels/pulp/sparse/bands.hpp"
#include "kernels/pulp/sparse/device/stage.h"
#include "kernels/pulp/sparse/planning_context.hpp"

namespace tilebench::pulp::sparse {

struct CsrConfig {
  LineDistribution cut = LineDistribution::equal;
  Index batch_parts = 1;  ///< The number of parts of the batch. The cores of each part divide the lines.
  Index batch_tile = 1;
  Index bands = 1;
  bool overlapped = true;  ///< Two buffers for each operand, so that the DMA runs while the cores compute.

  bool operator==(const CsrConfig&) const = default;
};

/// One core's work in a stage.
struct CoreShare {
  const CorePart* part = nullptr;
  Interval samples;  ///< Within the batch tile.
};

struct StagePlan {
  device::Stage stage{};
  const Band* band = nullptr;  ///< Null if the stage only copies.
  Interval samples{};
  Address index = 0;  ///< The L1 address of the band's encoded lines.
};

class CsrPass {
 public:
  CsrPass(const PlanningContext& context, const SparseProduct& product, const CsrConfig& pass_config);

  const SparseProduct& get_product() const { return product_; }
  const CsrConfig& get_pass_config() const { return pass_config_; }
  Index get_index_bytes() const { return bands_.back().index.end; }
  std::vector<std::uint16_t> encode() const;
  Index get_buffer_bytes() const { return buffer_bytes_; }
  Index get_stage_count() const;

  /// `index` and `buffers` are the addresses of the encoded lines and the buffers. The returned stages are not yet
  /// linked.
  std::vector<StagePlan> make_stages(Address index, Address buffers) const;
  /// Returns nothing if `core` has no work in this stage.
  std::optional<CoreShare> find_share(const StagePlan& stage, int core) const;

 private:
  enum Stream : std::uint8_t { gathered, weights, lines, bias, out, stream_count };

  /// Rows of an operand, at their address in the tensor.
  struct CsrPiece {
    Address address = 0;
    Index rows = 0;
    Index row_bytes = 0;
    Index stride = 0;

    Index get_bytes() const { return rows * row_bytes; }
    bool operator==(const CsrPiece&) const = default;
  };

  struct CsrTile {
    const Band* band;
    Interval samples;
  };

  struct BufferRing {
    Index offset = 0;
    Index slot_bytes = 0;
    Index slots = 0;
  };

  std::vector<CsrTile> list_tiles() const;
  std::array<CsrPiece, stream_count> list_pieces(const CsrTile& tile, Address index) const;
  void assign_buffers();
  StagePlan describe(const CsrTile& tile, const std::array<device::Rows, stream_count>& locations,
                     Address buffers) const;

  const PlanningContext& context_;
  const SparseProduct& product_;
  CsrConfig pass_config_;
  std::vector<Band> bands_;
  std::array<BufferRing, stream_count> rings_{};
  std::optional<Index> sums_offset_;  ///< Set if the outputs are too narrow to hold unfinished sums.
  Index buffer_bytes_ = 0;
};

}  // namespace tilebench::pulp::sparse

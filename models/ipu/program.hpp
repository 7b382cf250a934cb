// A bulk-synchronous program. All tiles sync before an exchange that moves data between them; from then until the next
// such exchange each tile runs its own vertices, on its own memory, at its own pace.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "models/ipu/config.hpp"
#include "models/ipu/tile.hpp"

namespace tilebench::ipu {

/// A piece of work for all workers of one tile. Vertices of different tiles run on different host threads.
class Vertex {
 public:
  virtual ~Vertex() = default;

  /// Estimates the cycles from the vertex's sizes, without reading memory.
  virtual Cycles estimate_cycles(const Config& config) const = 0;
  /// For a vertex whose time depends on what is in memory. The simulator asks just before compute().
  virtual Cycles measure_cycles(const Tile& /*tile*/, const Config& config) const { return estimate_cycles(config); }
  virtual void compute(Tile& tile) const = 0;
};

struct Location {
  int tile = 0;
  Address address = 0;

  Location operator+(Index bytes) const { return {tile, address + bytes}; }
  auto operator<=>(const Location&) const = default;
};

/// Runs of consecutive bytes, repeated by nested loops with strides in bytes. The first loop is the innermost.
struct StridedBlock {
  struct Loop {
    std::int32_t count = 1;
    std::int32_t from_stride = 0;
    std::int32_t to_stride = 0;
  };

  Index run_bytes = 0;
  std::array<Loop, 3> loops{};

  Index get_bytes() const { return run_bytes * loops[0].count * loops[1].count * loops[2].count; }
};

/// The block is sent once, and lands `offset` bytes into the buffer of each of the receivers.
struct Transfer {
  Location source;
  int receivers = 0;  ///< An index into Exchange::receivers.
  Index offset = 0;
  StridedBlock block;
};

/// Buffers that take the same data, in the order of their tiles.
using Receivers = std::vector<Location>;

/// No byte is both read and written, or written twice, in one exchange.
struct Exchange {
  std::vector<Receivers> receivers;
  std::vector<Transfer> transfers;
  /// Empty, or for each tile the [start, end) of transient buffers. They only pass data to the next step, a compute set
  /// that writes nothing that this exchange reads. They occupy simulated SRAM, but the host stores them for one tile at
  /// a time.
  std::vector<std::pair<Address, Address>> transient;
};

struct PlacedVertex {
  int tile = 0;
  std::shared_ptr<const Vertex> vertex;
};

/// A tile runs its vertices in this order.
using ComputeSet = std::vector<PlacedVertex>;

/// The pass and cause to which a step's cycles are attributed.
struct Label {
  std::string pass;
  std::string cause;  ///< compute, exchange, reduce, relayout, gather, transpose...
  bool lays_out_weights = false;
};

/// Repeats an earlier step, as a loop does.
struct RepeatStep {
  std::size_t step = 0;
};

/// All tiles stop while the host reads or writes their memory. The chip announces `id` on its host_socket.
struct HostTransfer {
  std::uint32_t id = 0;
};

struct Step {
  using Work = std::variant<Exchange, ComputeSet, RepeatStep, HostTransfer>;

  Label label;
  Work work;
};

struct Program {
  std::vector<Step> steps;
  std::vector<Index> data_bytes;        ///< For each tile, the end of the address range that the program uses.
  std::vector<Index> persistent_bytes;  ///< Like data_bytes, but excluding transient buffers.

  /// Resolves a repeat to the work that it refers to.
  const Step::Work& get_work(std::size_t step) const {
    const auto* again = std::get_if<RepeatStep>(&steps.at(step).work);
    return again == nullptr ? steps[step].work : get_work(again->step);
  }
};

}  // namespace tilebench::ipu

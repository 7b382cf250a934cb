// Each class in this file models the RTL module of the same name.
#include "models/engine/fast_engine.hpp"

#include <bit>
#include <optional>

#include "models/engine/datapath.hpp"

namespace tilebench::engine {
namespace {

/// Neighbouring elements of a matrix as it is stored.
struct MemoryLine {
  MemoryLine() = default;
  MemoryLine(const Matrix& matrix, std::uint32_t row, std::uint32_t column, int elements, int element_bytes)
      : address((matrix.address + ((row * matrix.stride + column * element_bytes) & 0xFFFFFF)) & -element_bytes),
        count(elements),
        bytes(elements * element_bytes) {}

  std::uint32_t address = 0;
  int count = 0;
  int bytes = 0;
};

struct Load {
  MemoryLine line;
  LinePlace place;
  bool ends_block = false;
};

int get_part(std::uint32_t size, std::uint32_t from, int max) {
  return static_cast<int>(std::min<std::uint32_t>(size - from, max));
}

struct TileWalker {
  void start(const Geometry& geometry, const EngineJob& job) { move_to(geometry, job, 0, 0); }
  void advance(const Geometry& geometry, const EngineJob& job) {
    if (column + columns < job.n)
      move_to(geometry, job, row, column + columns);
    else
      move_to(geometry, job, row + rows, 0);
  }
  void move_to(const Geometry& geometry, const EngineJob& job, std::uint32_t new_row, std::uint32_t new_column) {
    *this = {new_row < job.m, new_row, new_column, get_part(job.m, new_row, geometry.get_tile_rows()),
             get_part(job.n, new_column, geometry.get_tile_cols())};
  }

  bool active = false;
  std::uint32_t row = 0, column = 0;
  int rows = 0, columns = 0;
};

struct Loader {
  bool is_valid() const {
    return tile.active && blocks != block_banks && (place.part != OperandPart::d || !addends_held);
  }

  Load try_accept(const Geometry& geometry, const EngineJob& job) {
    const int depth = get_part(job.k, k, geometry.get_block_depth());
    Load load{.place = place};
    int lines = 0;
    const auto cut = [&](const Matrix& matrix, int size, ElementSpan down, ElementSpan across, bool transposed) {
      if (transposed) std::swap(down, across);
      load.line = MemoryLine(matrix, down.first + place.index, across.first, across.count, size);
      lines = down.count;
    };
    const ElementSpan rows{tile.row, tile.rows}, columns{tile.column, tile.columns}, steps{k, depth};
    if (place.part == OperandPart::a) cut(job.a, job.get_operand_bytes(), rows, steps, job.has(ENGINE_TRANSPOSE_A));
    if (place.part == OperandPart::b) cut(job.b, job.get_operand_bytes(), steps, columns, job.has(ENGINE_TRANSPOSE_B));
    if (place.part == OperandPart::d) cut(job.d, job.get_d_bytes(), rows, columns, false);
    if (++place.index < lines) return load;

    place.index = 0;
    addends_held |= place.part == OperandPart::d;
    load.ends_block = place.part == (job.has(ENGINE_ACCUMULATE) && k == 0 ? OperandPart::d : OperandPart::b);
    place.part = load.ends_block ? OperandPart::a : place.part == OperandPart::a ? OperandPart::b : OperandPart::d;
    if (load.ends_block) {
      ++blocks;
      place.bank = (place.bank + 1) % block_banks;
      k = k + depth == job.k ? 0 : k + depth;
      if (k == 0) tile.advance(geometry, job);
    }
    return load;
  }

  struct ElementSpan {
    std::uint32_t first;
    int count;
  };

  TileWalker tile;
  LinePlace place;
  std::uint32_t k = 0;
  int blocks = 0;
  bool addends_held = false;
};

struct Storer {
  TileWalker tile;
  int index = 0;
  bool full = false;
};

struct Sequencer {
  std::uint32_t k = 0;
  int step = 0, bank = 0, quadrant = 0, blocks = 0;
  bool issuing = false, storer_claimed = false;
};

class Streamer {
 public:
  bool is_idle() const { return words_ == 0; }
  std::byte* get_elements() { return reinterpret_cast<std::byte*>(data_.data()) + line_.address % 4; }

  /// For a store, the caller must fill the line's elements before the next cycle's requests.
  void try_accept(const MemoryLine& line, bool write) {
    line_ = line;
    write_ = write;
    first_word_ = 0;
    words_ = static_cast<int>(line.address % 4 + line.bytes + 3) / 4;
  }

  /// Drives the current beat onto the lanes.
  void present_requests(int lanes, pulp::AcceleratorPorts& ports) const {
    const int count = std::min(lanes, words_ - first_word_);
    ports.requests = ~0U >> (32 - count);
    ports.writes = write_ ? ports.requests : 0;
    for (int lane = 0; lane < count; ++lane) ports.address[lane] = (line_.address & ~3U) + 4 * (first_word_ + lane);
    if (!write_) return;
    std::copy_n(&data_[first_word_], count, ports.write_data.begin());
    std::fill_n(ports.byte_enables.begin(), count, 0xF);
    if (first_word_ == 0) ports.byte_enables[0] &= 0xF << line_.address % 4;
    if (first_word_ + count == words_) ports.byte_enables[count - 1] &= 0xF >> -(line_.address + line_.bytes) % 4;
  }

  /// Processes one cycle's grants. Returns true if they complete a load.
  bool serve(int lanes, pulp::AcceleratorPorts& ports) {
    const std::uint32_t granted = ports.grants & ports.requests;
    if (!write_)
      for (std::uint32_t rest = granted; rest != 0; rest &= rest - 1)
        data_[first_word_ + std::countr_zero(rest)] = ports.read_data[std::countr_zero(rest)];
    ports.requests &= ~granted;
    ports.writes &= ~granted;
    if (ports.requests != 0) return false;
    first_word_ += lanes;
    if (first_word_ < words_) {
      present_requests(lanes, ports);
      return false;
    }
    words_ = 0;
    return !write_;
  }

 private:
  MemoryLine line_;
  bool write_ = false;
  int first_word_ = 0, words_ = 0;
  std::array<std::uint32_t, 64> data_{};
};

/// An event that takes effect at the end of the cycle `Delay` cycles after its own.
template <int Delay>
class Delayed {
 public:
  bool shift(bool now) {
    history_ = history_ << 1 | static_cast<unsigned>(now);
    return (history_ >> Delay & 1) != 0;
  }

 private:
  unsigned history_ = 0;
};

class FastEngine final : public pulp::Accelerator {
 public:
  explicit FastEngine(const Geometry& geometry) : geometry_(geometry), datapath_(geometry) {}

  void reset() override { state_ = {}; }
  bool idle() const override { return !state_.queued && !state_.running; }

  std::uint32_t read(std::uint32_t offset) override {
    if (offset == ENGINE_PENDING) return static_cast<std::uint32_t>(state_.queued) + state_.running;
    if (offset == ENGINE_FINISHED) return state_.finished;
    return offset == ENGINE_GEOMETRY ? geometry_.encode() : 0;
  }
  void write(std::uint32_t offset, std::uint32_t value) override { state_.write = {offset, value}; }

  bool tick(pulp::AcceleratorPorts& ports) override {
    EngineState& s = state_;
    const bool done = s.running && !s.storer.tile.active && s.streamer.is_idle();
    if (s.running) step_job(ports);
    if (done || s.write || (s.queued && !s.running)) step_registers(done);
    return done;
  }

 private:
  struct EngineState {
    EngineJob next, job;
    std::optional<std::pair<std::uint32_t, std::uint32_t>> write;
    bool queued = false, running = false;
    std::uint32_t finished = 0;
    Loader loader;
    Load load;  ///< The last one that the streamer took.
    Streamer streamer;
    Sequencer sequencer;
    Storer storer;
    Delayed<2> block_loaded, addends_used;
    Delayed<6> tile_captured;
  };

  struct ArrayEvents {
    bool first_step_ends = false, block_used = false, last_step_ends = false;
  };

  void step_registers(bool done) {
    EngineState& s = state_;
    const bool locked = s.queued && s.running;
    if (s.queued && !s.running) {
      s.job = s.next;
      s.queued = false;
      s.running = true;
      if (!s.job.is_empty()) {
        s.loader.tile.start(geometry_, s.job);
        s.storer.tile.start(geometry_, s.job);
      }
    }
    if (s.write && !locked) {
      s.next.write(s.write->first, s.write->second);
      s.queued |= s.write->first == ENGINE_TRIGGER;
    }
    s.write.reset();
    if (done) {
      s.running = false;
      ++s.finished;
    }
  }

  /// Each module reads the other modules' state from the start of the cycle, so signals between them are updated last.
  void step_job(pulp::AcceleratorPorts& ports) {
    EngineState& s = state_;
    const ArrayEvents array = step_array();
    const bool loaded = !s.streamer.is_idle() && s.streamer.serve(geometry_.ports, ports);
    if (loaded) datapath_.load_line(s.job, s.load.place, s.streamer.get_elements(), s.load.line.count);
    if (s.block_loaded.shift(loaded && s.load.ends_block)) ++s.sequencer.blocks;
    if (s.streamer.is_idle()) accept_line(ports);
    if (array.block_used) --s.loader.blocks;
    if (s.addends_used.shift(array.first_step_ends)) s.loader.addends_held = false;
    if (s.tile_captured.shift(array.last_step_ends)) s.storer.full = true;
  }

  ArrayEvents step_array() {
    Sequencer& at = state_.sequencer;
    const EngineJob& job = state_.job;
    const bool first = at.k == 0, last = at.k == job.k - 1;
    if (at.quadrant == 0) at.issuing = at.blocks != 0 && !(last && at.storer_claimed);
    if (!at.issuing && first) return {};
    at.quadrant = (at.quadrant + 1) % 4;
    if (!at.issuing || at.quadrant != 0) return {};

    if (first) datapath_.begin_tile(job);
    at.k = last ? 0 : at.k + 1;
    const bool block_used = ++at.step == geometry_.get_block_depth() || last;
    if (block_used) {
      datapath_.multiply_block(job, at.bank, std::exchange(at.step, 0));
      at.bank = (at.bank + 1) % block_banks;
      --at.blocks;
    }
    if (last) {
      datapath_.end_tile();
      at.storer_claimed = true;
    }
    return {first, block_used, last};
  }

  void accept_line(pulp::AcceleratorPorts& ports) {
    EngineState& s = state_;
    if (s.storer.full) {
      accept_store();
    } else if (s.loader.is_valid()) {
      s.load = s.loader.try_accept(geometry_, s.job);
      s.streamer.try_accept(s.load.line, false);
    } else {
      return;
    }
    s.streamer.present_requests(geometry_.ports, ports);
  }

  void accept_store() {
    EngineState& s = state_;
    TileWalker& tile = s.storer.tile;
    s.streamer.try_accept(
        MemoryLine(s.job.c, tile.row + s.storer.index, tile.column, tile.columns, s.job.get_c_bytes()), true);
    datapath_.store_line(s.job, s.storer.index, s.streamer.get_elements(), tile.columns);
    if (++s.storer.index < tile.rows) return;
    s.storer.index = 0;
    s.storer.full = s.sequencer.storer_claimed = false;
    tile.advance(geometry_, s.job);
  }

  Geometry geometry_;
  Datapath datapath_;
  EngineState state_;
};

}  // namespace

std::unique_ptr<pulp::Accelerator> make_fast_engine(const Geometry& geometry) {
  return std::make_unique<FastEngine>(geometry);
}

}  // namespace tilebench::engine

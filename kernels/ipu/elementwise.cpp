#include "kernels/ipu/elementwise.hpp"

#include <algorithm>

namespace tilebench::ipu {
namespace {

/// out = base + scale * result. `out` has the same blocks and shards as the result.
struct ScaledAddArguments {
  const DeviceTensor& result;
  const DeviceTensor& base;  ///< The allocation of the base tensor.
  const MatrixView& base_view;
  const Layout& out;
  float scale;
  const std::string& pass;
};

bool is_beside(const DeviceTensor& allocation, const MatrixView& view, const DeviceTensor& result) {
  const auto is_same_share = [](const Shard& left, const Shard& right) {
    return left.location.tile == right.location.tile && left.elements == right.elements;
  };
  const auto is_same_sharded_block = [&](const ShardedBlock& left, const ShardedBlock& right) {
    return left.box == right.box && std::ranges::equal(left.shards, right.shards, is_same_share);
  };
  return allocation.layout && allocation.view == view &&
         std::ranges::equal(allocation.layout->get_sharded_blocks(), result.layout->get_sharded_blocks(),
                            is_same_sharded_block);
}

void add_beside(ProgramBuilder& builder, const ScaledAddArguments& sum) {
  builder.begin_compute({sum.pass, "compute"});
  const std::vector<ShardedBlock>& sharded_blocks = sum.result.layout->get_sharded_blocks();
  for (std::size_t i = 0; i < sharded_blocks.size(); ++i) {
    auto out = sum.out.get_sharded_blocks()[i].shards.begin();
    for_each_pair(sum.base.layout->get_sharded_blocks()[i].shards, sharded_blocks[i].shards,
                  [&](int tile, Address base, Address term, Index elements) {
                    builder.run(tile,
                                AddScaled{sum.result.type, elements, (out++)->location.address, base, term, sum.scale});
                  });
  }
}

/// Copies the base tensor to the result's tiles and element order, in as many batches as the free memory requires.
class RemoteAddEmitter {
 public:
  RemoteAddEmitter(ProgramBuilder& builder, const ScaledAddArguments& sum)
      : builder_(builder),
        sum_(sum),
        bytes_(get_element_bytes(sum.result.type)),
        turns_(sum.base.layout ? sum.base.view != sum.base_view : has_longer_column_runs(sum.base_view)),
        source_(sum.base) {
    source_.view = turns_ ? sum.base_view.transpose() : sum.base_view;
  }

  void write() {
    constexpr Index max_batches = 64;
    const Config& config = builder_.get_config();
    std::vector<Index> held(config.tiles);
    for (const ShardedBlock& sharded_block : sum_.result.layout->get_sharded_blocks()) {
      for (const Shard& shard : sharded_block.shards) held[shard.location.tile] += shard.elements.size();
    }
    const Index max = std::ranges::max(held);
    const Index free_bytes = config.memory_bytes - config.reserved_bytes - std::ranges::max(builder_.get_mark());
    const Index batch = std::max(round_down(free_bytes / 2, 8) / bytes_, ceil_div(max, max_batches));
    for (Index first = 0; first < max; first += batch) write_batch({first, first + batch}, held);
  }

 private:
  /// One tile's part of a batch.
  struct ShardWork {
    Location arrived;
    Location ordered;
    int receiver = 0;
    Index elements = 0;
    Index passed = 0;  ///< The number of the tile's elements visited so far.
    std::vector<Transpose::Stack> stacks;
    std::vector<AddScaled> sums;
  };

  /// `range` indexes the concatenation of each tile's shards.
  void write_batch(Interval range, const std::vector<Index>& held) {
    const ProgramBuilder::AllocationMark mark = builder_.get_mark();
    builder_.begin_exchange({sum_.pass, "relayout"});
    std::vector<ShardWork> works(held.size());
    for (int tile = 0; tile < std::ssize(works); ++tile) {
      ShardWork& work = works[tile];
      work.elements = intersect(range, {0, held[tile]}).size();
      if (work.elements == 0) continue;
      work.arrived = builder_.allocate(tile, work.elements * bytes_);
      work.ordered = builder_.allocate(tile, work.elements * bytes_);
      work.receiver = builder_.add_receivers({work.arrived});
    }
    const std::vector<ShardedBlock>& sharded_blocks = sum_.result.layout->get_sharded_blocks();
    for (std::size_t i = 0; i < sharded_blocks.size(); ++i) {
      auto out = sum_.out.get_sharded_blocks()[i].shards.begin();
      for (const Shard& shard : sharded_blocks[i].shards)
        fetch(sharded_blocks[i].box, shard, (out++)->location, range, works[shard.location.tile]);
    }
    std::erase_if(works, [](const ShardWork& work) { return work.elements == 0; });

    builder_.begin_compute({sum_.pass, "relayout"});
    for (ShardWork& work : works) {
      if (turns_) {
        builder_.run(work.arrived.tile, Transpose{sum_.result.type, false, std::move(work.stacks)});
      } else {
        builder_.run(work.arrived.tile,
                     Rearrange{sum_.result.type, work.elements, work.arrived.address, work.ordered.address});
      }
    }
    builder_.begin_compute({sum_.pass, "compute"});
    for (const ShardWork& work : works) {
      for (const AddScaled& vertex : work.sums) builder_.run(work.arrived.tile, vertex);
    }
    builder_.release(mark);
  }

  void fetch(const Box& box, const Shard& shard, Location out, Interval range, ShardWork& work) {
    const Index start = std::exchange(work.passed, work.passed + shard.elements.size());
    const Interval taken = intersect(range, {start, work.passed});
    if (taken.empty()) return;
    const Index skipped = taken.begin - start;
    const Index first = shard.elements.begin + skipped;
    const Index in_batch = (taken.begin - range.begin) * bytes_;
    for_each_part(box, {first, first + taken.size()}, [&](const Box& part, Index offset) {
      const Index at = in_batch + offset * bytes_;
      send_box(builder_, source_, turns_ ? transpose(part) : part, work.receiver, at);
      if (turns_)
        work.stacks.push_back(
            {work.arrived.address + at, work.ordered.address + at, part[0].size(), part[2].size(), part[1].size()});
    });
    work.sums.push_back({sum_.result.type, taken.size(), out.address + skipped * bytes_,
                         work.ordered.address + in_batch, shard.location.address + skipped * bytes_, sum_.scale});
  }

  ProgramBuilder& builder_;
  const ScaledAddArguments& sum_;
  Index bytes_;
  bool turns_;
  DeviceTensor source_;
};

/// Each tile receives one copy of the bias elements that its blocks need.
void add_bias(ProgramBuilder& builder, const DeviceTensor& result, const DeviceTensor& bias,
              std::array<bool, 3> repeats, const std::string& pass) {
  const ProgramBuilder::AllocationMark mark = builder.get_mark();
  PieceSet pieces;
  std::vector<PieceSet::PieceReference> uses;
  for (const ShardedBlock& sharded_block : result.layout->get_sharded_blocks()) {
    Box box = sharded_block.box;
    for (int axis = 0; axis < 3; ++axis) box[axis] = repeats[axis] ? Interval{0, 1} : box[axis];
    for (const Shard& shard : sharded_block.shards) uses.push_back(pieces.add(box, shard.location.tile));
  }
  const Buffers buffers = allocate_buffers(builder, pieces.get_pieces(), result.type, nullptr);
  builder.begin_exchange({pass, "exchange"});
  send_pieces(builder, bias, pieces.get_pieces(), buffers);

  builder.begin_compute({pass, "compute"});
  auto use = uses.begin();
  for (const auto& [box, shards] : result.layout->get_sharded_blocks()) {
    const Box& terms = pieces.get_pieces()[use->piece].box;
    std::array<Index, 3> strides{terms[1].size() * terms[2].size(), terms[2].size(), 1};
    for (int axis = 0; axis < 3; ++axis) strides[axis] = repeats[axis] ? 0 : strides[axis];
    for (const auto& [location, elements] : shards) {
      builder.run(location.tile, AddBroadcast{result.type,
                                              elements.size(),
                                              location.address,
                                              buffers[use->piece][use->slot].address,
                                              elements.begin,
                                              {box[0].size(), box[1].size(), box[2].size()},
                                              strides});
      ++use;
    }
  }
  builder.release(mark);
}

bool is_broadcast_along(const Axis& axis) { return axis.size() == 1 && axis[0].stride == 0; }

}  // namespace

void write_addend(ProgramBuilder& builder, const TensorPlacement& placement, const DeviceTensor& result,
                  const Operand& addend, const std::string& pass) {
  const DeviceTensor& allocation = placement.get_allocations()[addend.tensor].value();
  const std::array repeats{is_broadcast_along(addend.view.group), is_broadcast_along(addend.view.row),
                           is_broadcast_along(addend.view.column)};
  if (std::ranges::contains(repeats, true))
    return add_bias(builder, result, {.type = allocation.type, .view = addend.view, .linear = allocation.linear},
                    repeats, pass);
  const ScaledAddArguments sum{result, allocation, addend.view, *result.layout, 1, pass};
  if (is_beside(allocation, addend.view, result)) return add_beside(builder, sum);
  RemoteAddEmitter(builder, sum).write();
}

DeviceTensor write_update(ProgramBuilder& builder, const TensorPlacement& placement, const DeviceTensor& gradient,
                          const ScaledAdd& update) {
  const DeviceTensor& allocation = placement.get_allocations()[update.base].value();
  const bool in_place = is_beside(allocation, gradient.view, gradient);
  const std::shared_ptr<const Layout> out =
      in_place
          ? allocation.layout
          : std::make_shared<Layout>(placement.allocate_like(gradient.layout->get_sharded_blocks(), gradient.type));
  const ScaledAddArguments sum{gradient,   allocation, gradient.view, *out, static_cast<float>(update.scale),
                               update.pass};
  if (in_place) {
    add_beside(builder, sum);
  } else {
    RemoteAddEmitter(builder, sum).write();
  }
  return {gradient.type, gradient.view, out};
}

}  // namespace tilebench::ipu

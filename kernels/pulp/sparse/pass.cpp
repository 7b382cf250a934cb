#include "kernels/pulp/sparse/pass.hpp"

#include <tuple>
#include <utility>

namespace tilebench::pulp::sparse {
namespace {

static_assert(static_cast<int>(PassKind::input_gradient) == device::STAGE_INPUT_GRADIENT &&
              static_cast<int>(PassKind::weight_gradient) == device::STAGE_WEIGHT_GRADIENT);

constexpr std::uint32_t to_word(Index value) { return static_cast<std::uint32_t>(value); }

StagePlan make_copy_stage() { return {{.kind = device::STAGE_COPIES_ONLY}}; }

}  // namespace

CsrPass::CsrPass(const PlanningContext& context, const SparseProduct& product, const CsrConfig& pass_config)
    : context_(context), product_(product), pass_config_(pass_config) {
  const SparsePattern& pattern = *context.workload.pattern;
  // A row brings a column of y or dy to L1, and an entry its value and about as much of index.
  bands_ = split_bands(pattern, pass_config.bands, static_cast<double>(pass_config.batch_tile + 1) / 2);
  distribute_lines(pattern, product.kind, pass_config.cut, context.cluster.cores / pass_config.batch_parts,
                   context.has_narrow_output(), bands_);
  assign_buffers();
}

std::vector<std::uint16_t> CsrPass::encode() const {
  return encode_lines(*context_.workload.pattern, product_.kind, get_element_bytes(context_.workload.type), bands_);
}

Index CsrPass::get_stage_count() const {
  const Index count = std::ssize(bands_) * ceil_div(product_.batch, pass_config_.batch_tile);
  if (context_.placement == MemoryLevel::l1) return count;
  return pass_config_.overlapped ? count + 2 : 2 * count + 1;
}

/// The tiles that add to one output come in a row.
std::vector<CsrPass::CsrTile> CsrPass::list_tiles() const {
  std::vector<CsrTile> all;
  for (const Band& band : bands_) {
    for (Index first = 0; first < product_.batch; first += pass_config_.batch_tile)
      all.push_back({&band, {first, std::min(first + pass_config_.batch_tile, product_.batch)}});
  }
  if (product_.kind != PassKind::weight_gradient)
    std::ranges::stable_sort(all, {},
                             [](const CsrTile& tile) { return std::pair(tile.band->group, tile.samples.begin); });
  return all;
}

std::array<CsrPass::CsrPiece, CsrPass::stream_count> CsrPass::list_pieces(const CsrTile& tile, Address index) const {
  const SparsePattern& pattern = *context_.workload.pattern;
  const Band& band = *tile.band;
  const auto piece = [&](TensorId tensor, Interval rows, Index width, Interval columns) {
    const Index bytes = get_element_bytes(context_.workload.tensors[tensor].type);
    return CsrPiece{to_word(context_.tensors[tensor] + (rows.begin * width + columns.begin) * bytes), rows.size(),
                    columns.size() * bytes, width * bytes};
  };
  const Index first_sample = band.group * product_.batch;
  const Interval samples{first_sample + tile.samples.begin, first_sample + tile.samples.end};
  const auto inputs = [&](TensorId tensor) { return piece(tensor, samples, pattern.columns, {0, pattern.columns}); };
  const auto outputs = [&](TensorId tensor) { return piece(tensor, samples, pattern.rows, band.rows); };
  const auto values = [&](TensorId tensor) { return piece(tensor, {0, 1}, 0, band.entries); };
  const CsrPiece encoded{to_word(index + band.index.begin), 1, band.index.size()};

  if (product_.kind == PassKind::input_gradient)
    return {outputs(product_.left), values(product_.right), encoded, {}, inputs(product_.out)};
  if (product_.kind == PassKind::weight_gradient)
    return {inputs(product_.right), outputs(product_.left), encoded, {}, values(product_.out)};
  const CsrPiece biases =
      product_.bias ? piece(*product_.bias, {band.group, band.group + 1}, pattern.rows, band.rows) : CsrPiece{};
  return {inputs(product_.left), values(product_.right), encoded, biases, outputs(product_.out)};
}

void CsrPass::assign_buffers() {
  // The first tile of the batch is as large as any.
  const Interval samples{0, pass_config_.batch_tile};
  const auto first = list_pieces({&bands_.front(), samples}, 0);
  const auto last =
      list_pieces({&bands_.back(), {round_down(product_.batch - 1, pass_config_.batch_tile), product_.batch}}, 0);
  for (const Band& band : bands_) {
    const auto each = list_pieces({&band, samples}, 0);
    for (int stream = 0; stream < stream_count; ++stream)
      rings_[stream].slot_bytes =
          std::max(rings_[stream].slot_bytes, round_up(each[stream].get_bytes(), BufferAssigner::alignment));
  }
  for (int stream = 0; stream < stream_count && context_.placement == MemoryLevel::l2; ++stream) {
    BufferRing& ring = rings_[stream];
    ring.offset = buffer_bytes_;
    ring.slots = pass_config_.overlapped && first[stream] != last[stream] ? 2 : 1;
    buffer_bytes_ += ring.slots * ring.slot_bytes;
  }
  const bool revisits = product_.kind == PassKind::input_gradient
                            ? std::ssize(bands_) > context_.workload.pattern->groups
                            : product_.kind == PassKind::weight_gradient &&
                                  product_.batch > std::min<Index>(pass_config_.batch_tile, device::MAX_SAMPLES);
  if (context_.has_narrow_output() && revisits) {
    sums_offset_ = buffer_bytes_;
    buffer_bytes_ += 2 * rings_[out].slot_bytes;
  }
}

StagePlan CsrPass::describe(const CsrTile& tile, const std::array<device::Rows, stream_count>& locations,
                            Address buffers) const {
  const SparsePattern& pattern = *context_.workload.pattern;
  Interval summed{0, 1};
  Index extent = 1;
  if (product_.kind == PassKind::input_gradient) std::tie(summed, extent) = std::pair(tile.band->rows, pattern.rows);
  if (product_.kind == PassKind::weight_gradient) std::tie(summed, extent) = std::pair(tile.samples, product_.batch);
  const device::Stage stage{.kind = static_cast<std::uint8_t>(product_.kind),
                            .starts = summed.begin == 0,
                            .finishes = summed.end == extent,
                            .gathered = locations[gathered],
                            .weights = locations[weights],
                            .bias = product_.bias ? locations[bias].address : 0,
                            .sums = sums_offset_
                                        ? device::Rows{to_word(buffers + *sums_offset_), to_word(4 * pattern.columns)}
                                        : locations[out],
                            .out = locations[out]};
  return {stage, tile.band, tile.samples, locations[lines].address};
}

std::vector<StagePlan> CsrPass::make_stages(Address index, Address buffers) const {
  const bool copies = context_.placement == MemoryLevel::l2;
  const auto add_copy = [](StagePlan& to, const CsrPiece& piece, Address l1, bool to_l1) {
    if (piece.get_bytes() == 0) return;
    const Index row_bytes = piece.stride == piece.row_bytes ? piece.get_bytes() : piece.row_bytes;
    to.stage.copies[to.stage.copy_count++] = {
        l1, piece.address, to_word(piece.get_bytes()), to_word(row_bytes), to_word(piece.stride), to_l1};
  };

  std::vector<StagePlan> stages;
  std::array<CsrPiece, stream_count> held{};
  std::array<device::Rows, stream_count> locations{};
  std::array<Index, stream_count> slot_counters{};
  bool output_waits = false;
  for (const CsrTile& tile : list_tiles()) {
    if (copies && (stages.empty() || !pass_config_.overlapped)) stages.push_back(make_copy_stage());
    const CsrPiece finished = held[out];
    const Address finished_at = locations[out].address;
    const auto expected = list_pieces(tile, index);
    for (int stream = 0; stream < stream_count; ++stream) {
      const CsrPiece& piece = expected[stream];
      const BufferRing& ring = rings_[stream];
      if (!copies) locations[stream] = {piece.address, to_word(piece.stride)};
      if (!copies || std::exchange(held[stream], piece) == piece || piece.get_bytes() == 0) continue;
      locations[stream] = {to_word(buffers + ring.offset + slot_counters[stream]++ % ring.slots * ring.slot_bytes),
                           to_word(piece.row_bytes)};
      if (stream != out) add_copy(stages.back(), piece, locations[stream].address, true);
    }
    stages.push_back(describe(tile, locations, buffers));
    if (output_waits) add_copy(stages[stages.size() - (pass_config_.overlapped ? 1 : 2)], finished, finished_at, false);
    output_waits = copies && stages.back().stage.finishes != 0;
  }
  if (copies) add_copy(stages.emplace_back(make_copy_stage()), held[out], locations[out].address, false);
  stages.back().stage.ends_pass = 1;
  return stages;
}

std::optional<CoreShare> CsrPass::find_share(const StagePlan& stage, int core) const {
  const Index part = core / pass_config_.batch_parts;
  if (stage.band == nullptr || part >= std::ssize(stage.band->parts)) return std::nullopt;
  return CoreShare{&stage.band->parts[part], compute_balanced_share(stage.samples.size(), pass_config_.batch_parts,
                                                                    core % pass_config_.batch_parts)};
}

}  // namespace tilebench::pulp::sparse

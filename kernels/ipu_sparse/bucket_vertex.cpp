#include "kernels/ipu_sparse/bucket_vertex.hpp"

#include <bit>
#include <cstring>
#include <format>

namespace tilebench::ipu::sparse {
namespace {

/// A buffer's lines as floats. They are converted when first used, a page of short lines at a time.
class LineCache {
 public:
  LineCache(Tile& tile, DType type, LineBuffer buffer, Index elements)
      : tile_(tile),
        type_(type),
        buffer_(buffer),
        elements_(elements),
        page_bits_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(page_elements / 2 / elements)))),
        values_(std::make_unique_for_overwrite<float[]>(buffer.count * elements)),
        is_loaded_(ceil_div(buffer.count, Index{1} << page_bits_)) {}

  float* operator[](Index line) {
    if (line >= buffer_.count || is_loaded_[line >> page_bits_] == 0) load_page_of(line);
    return &values_[line * elements_];
  }

  /// Rounds fp16 partials, as the AMP does between blocks.
  void store_and_reload(Index line) {
    store({line, line + 1});
    load({line, line + 1});
  }

  void store_all() {
    for (Index page = 0; page < std::ssize(is_loaded_); ++page) {
      if (is_loaded_[page] != 0) store(get_page_lines(page));
    }
  }

 private:
  static constexpr Index page_elements = 512;

  Interval get_page_lines(Index page) const {
    return {page << page_bits_, std::min(buffer_.count, (page + 1) << page_bits_)};
  }
  std::span<float> get_floats(Interval lines) const {
    return {&values_[lines.begin * elements_], static_cast<std::size_t>(lines.size() * elements_)};
  }
  Address get_address(Interval lines) const {
    return buffer_.address + lines.begin * elements_ * get_element_bytes(type_);
  }
  void load(Interval lines) { tile_.read(type_, get_address(lines), get_floats(lines)); }
  void store(Interval lines) { tile_.write(type_, get_floats(lines), get_address(lines)); }

  void load_page_of(Index line) {
    if (line >= buffer_.count) {
      throw SimulationFault(std::format("meta-info names line {} of a buffer of {}", line, buffer_.count));
    }
    load(get_page_lines(line >> page_bits_));
    is_loaded_[line >> page_bits_] = 1;
  }

  Tile& tile_;
  DType type_;
  LineBuffer buffer_;
  Index elements_;
  int page_bits_;
  std::unique_ptr<float[]> values_;
  std::vector<std::uint8_t> is_loaded_;
};

void add_scaled(float* __restrict sums, float weight, const float* __restrict line, Index batch) {
  for (Index i = 0; i < batch; ++i) sums[i] += weight * line[i];
}

/// The AMP sums fp16 products in dots of four, and fp32 products one by one.
void add_block(const VertexVariant& kernel, float* __restrict sums, const float* __restrict block,
               const float* __restrict in) {
  const Index batch = kernel.batch;
  for (Index row = 0; row < kernel.edge; ++row, sums += batch) {
    for (Index column = 0; column < kernel.edge; column += 4, block += 4) {
      const float* a = in + column * batch;
      const float* b = a + batch;
      const float* c = b + batch;
      const float* d = c + batch;
      if (kernel.type == DType::fp16) {
        for (Index i = 0; i < batch; ++i)
          sums[i] += block[0] * a[i] + block[1] * b[i] + block[2] * c[i] + block[3] * d[i];
      } else {
        for (Index i = 0; i < batch; ++i)
          sums[i] = sums[i] + block[0] * a[i] + block[1] * b[i] + block[2] * c[i] + block[3] * d[i];
      }
    }
  }
}

float compute_dot_product(const float* left, const float* right, Index count) {
  constexpr Index lanes = 4;
  std::array<float, lanes> sums{};
  Index done = 0;
  for (; done + lanes <= count; done += lanes) {
    for (Index lane = 0; lane < lanes; ++lane) sums[lane] += left[done + lane] * right[done + lane];
  }
  for (; done < count; ++done) sums[0] += left[done] * right[done];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// One run of the vertex, from its first sub-group with work.
class BucketMultiplier {
 public:
  BucketMultiplier(const BucketProduct& vertex, Tile& tile)
      : kernel_(vertex.kernel),
        tile_(tile),
        rows_(tile, get_type(Pass::forward), vertex.rows, kernel_.edge * kernel_.batch),
        columns_(tile, get_type(Pass::input_gradient), vertex.columns, kernel_.edge * kernel_.batch) {}

  void multiply(const Subgroup& subgroup, Address bucket_values) {
    const DType type = get_type(Pass::weight_gradient);
    const Index area = kernel_.edge * kernel_.edge;
    const Address address = bucket_values + subgroup.first_slot * area * get_element_bytes(type);
    values_.resize(subgroup.size.blocks * area);
    tile_.read(type, address, values_);
    subgroup.for_each_row([&](Index row, std::span<const MetaWord> columns, Index slot) {
      if ((slot - subgroup.first_slot + std::ssize(columns)) > subgroup.size.blocks) {
        throw SimulationFault("meta-info has more blocks in its rows than in its header");
      }
      float* values = values_.data() + (slot - subgroup.first_slot) * area;
      if (kernel_.pass == Pass::weight_gradient) {
        add_gradients(row, columns, values);
      } else if (kernel_.edge == 1) {
        add_elements(row, columns, values);
      } else {
        add_blocks(row, columns, values);
      }
    });
    if (kernel_.pass == Pass::weight_gradient) tile_.write(type, values_, address);
  }

  void finish() {
    if (kernel_.pass == Pass::forward) rows_.store_all();
    if (kernel_.pass == Pass::input_gradient) columns_.store_all();
  }

 private:
  /// The element type of the operand that the pass `writer` writes and the other passes read.
  DType get_type(Pass writer) const { return kernel_.pass == writer ? kernel_.partials : kernel_.type; }

  void add_gradients(Index row, std::span<const MetaWord> columns, float* sums) {
    const Index batch = kernel_.batch;
    const float* gradients = rows_[row];
    for (const MetaWord column : columns) {
      const float* inputs = columns_[column];
      for (Index i = 0; i < kernel_.edge; ++i) {
        for (Index j = 0; j < kernel_.edge; ++j)
          *sums++ += compute_dot_product(gradients + i * batch, inputs + j * batch, batch);
      }
    }
  }

  void add_elements(Index row, std::span<const MetaWord> columns, const float* weights) {
    float* line = rows_[row];
    if (kernel_.pass == Pass::forward) {
      for (const MetaWord column : columns) add_scaled(line, *weights++, columns_[column], kernel_.batch);
    } else {
      for (const MetaWord column : columns) add_scaled(columns_[column], *weights++, line, kernel_.batch);
    }
  }

  void add_blocks(Index row, std::span<const MetaWord> columns, const float* block) {
    const bool forward = kernel_.pass == Pass::forward;
    LineCache& sums = forward ? rows_ : columns_;
    for (const MetaWord column : columns) {
      const Index target = forward ? row : column;
      add_block(kernel_, sums[target], block, forward ? columns_[column] : rows_[row]);
      if (kernel_.partials == DType::fp16) sums.store_and_reload(target);
      block += kernel_.edge * kernel_.edge;
    }
  }

  VertexVariant kernel_;
  Tile& tile_;
  LineCache rows_;
  LineCache columns_;
  std::vector<float> values_;
};

}  // namespace

SubgroupReader BucketProduct::make_reader(const Tile& tile, Index bucket) const {
  const std::byte* bytes = tile.get_bytes(buckets.meta + bucket * buckets.stride, buckets.words * word_bytes);
  return {{reinterpret_cast<const MetaWord*>(bytes), static_cast<std::size_t>(buckets.words)}, header};
}

Cycles BucketProduct::compute_overhead_cycles(const Config& config) const {
  return config.sparse_timing.entry +
         (is_first_step ? compute_first_step_cycles(config, kernel, rows.count, columns.count) : 0);
}

Cycles BucketProduct::measure_cycles(const Tile& tile, const Config& config) const {
  Cycles total = compute_overhead_cycles(config);
  for (Index bucket = 0; bucket < buckets.count; ++bucket)
    total += compute_bucket_cycles(config, kernel, make_reader(tile, bucket), id);
  return total;
}

void BucketProduct::compute(Tile& tile) const {
  if (is_first_step && kernel.pass != Pass::weight_gradient) {
    const LineBuffer& partials = kernel.pass == Pass::forward ? rows : columns;
    const Index bytes = partials.count * kernel.edge * kernel.batch * get_element_bytes(kernel.partials);
    std::memset(tile.get_bytes(partials.address, bytes), 0, bytes);
  }
  std::optional<BucketMultiplier> multiplier;
  for (Index bucket = 0; bucket < buckets.count; ++bucket) {
    SubgroupReader subgroups = make_reader(tile, bucket);
    while (const auto subgroup = subgroups.read_next()) {
      if (subgroup->id != id) continue;
      if (!multiplier) multiplier.emplace(*this, tile);
      multiplier->multiply(*subgroup, buckets.values + bucket * buckets.stride);
    }
  }
  if (multiplier) multiplier->finish();
}

}  // namespace tilebench::ipu::sparse

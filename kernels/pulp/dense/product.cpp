#include "kernels/pulp/dense/product.hpp"

#include "kernels/compiler/strategy.hpp"
#include "models/base/random.hpp"

namespace tilebench::pulp {
namespace {

constexpr Index max_size = (Index{1} << 31) - 1;

/// From a fixed sample of the elements: it serves the cost model only.
double compute_unpadded_fraction(const MatrixView& view) {
  if (view.windows.empty()) return 1;
  constexpr int samples = 256;
  Random random(1);
  int inside = 0;
  for (int sample = 0; sample < samples; ++sample) {
    const Index group = random.next_below(view.get_group_count());
    const Index row = random.next_below(view.get_row_count());
    if (view.find_element(group, row, random.next_below(view.get_column_count()))) ++inside;
  }
  return static_cast<double>(inside) / samples;
}

StreamSource make_source(const Workload& workload, int stream, const Operand& operand) {
  const TensorInfo& tensor = workload.tensors.at(operand.tensor);
  const Index bytes = get_element_bytes(tensor.type);
  StreamSource source{operand.tensor, bytes, tensor.count_bytes(),
                      (stream == STREAM_B ? operand.view.transpose() : operand.view).simplify()};
  if (const auto strides = source.view.find_strides()) {
    const auto [group, row, column] = get_axes(stream);
    source.strides = Extents{};
    (*source.strides)[group] = strides->group * bytes;
    (*source.strides)[row] = strides->row * bytes;
    (*source.strides)[column] = strides->column * bytes;
  }
  source.inside = compute_unpadded_fraction(source.view);
  source.is_weights = tensor.is_weights;
  return source;
}

TilerStep make_product(const Workload& workload, std::size_t index) {
  const Matmul& step = workload.matmuls[index];
  TilerStep product{format_step_label(workload, index),
                    step.pass,
                    step.dimension_names,
                    {step.get_group_count(), step.get_m(), step.get_n(), step.get_k()}};
  if (std::ranges::min(product.size) < 1) throw Infeasible(std::format("{} has a dimension of 0", product.label));
  if (std::ranges::max(product.size) > max_size) {
    throw Infeasible(std::format("{} has a dimension of {}, and a 32-bit core counts to {}; use a smaller layer",
                                 product.label, std::ranges::max(product.size), max_size));
  }
  product.sources[STREAM_A] = make_source(workload, STREAM_A, step.a);
  product.sources[STREAM_B] = make_source(workload, STREAM_B, step.b);
  product.sources[STREAM_C] = make_source(workload, STREAM_C, step.c);
  if (step.addend) product.sources[STREAM_ADDEND] = make_source(workload, STREAM_ADDEND, *step.addend);
  return product;
}

TilerStep make_product(const Workload& workload, const ScaledAdd& update) {
  const Index count = count_elements(workload.tensors.at(update.out).shape);
  const MatrixView row = MatrixView::make_row_major(1, 1, count);
  TilerStep product{.label = update.pass, .pass = update.pass, .size = {1, 1, count, 1}, .update_scale = update.scale};
  product.sources[STREAM_B] = make_source(workload, STREAM_B, {update.step, row});
  product.sources[STREAM_ADDEND] = make_source(workload, STREAM_ADDEND, {update.base, row});
  product.sources[STREAM_C] = make_source(workload, STREAM_C, {update.out, row});
  return product;
}

}  // namespace

const Axis& StreamSource::get_digits(int stream, int axis) const {
  if (axis == AXIS_G) return view.group;
  return axis == get_axes(stream)[1] ? view.row : view.column;
}

std::string TilerStep::get_dimension_name(int axis) const {
  if (axis == AXIS_G) return "g";
  return {dimension_names.at(axis == AXIS_M ? 0 : axis == AXIS_K ? 1 : 2)};
}

std::vector<TilerStep> list_products(const Workload& workload) {
  std::vector<TilerStep> products;
  products.reserve(workload.matmuls.size() + workload.updates.size());
  for (std::size_t index = 0; index < workload.matmuls.size(); ++index)
    products.push_back(make_product(workload, index));
  for (const ScaledAdd& update : workload.updates) products.push_back(make_product(workload, update));
  return products;
}

}  // namespace tilebench::pulp

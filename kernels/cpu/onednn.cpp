#include "kernels/cpu/onednn.hpp"

#include <oneapi/dnnl/dnnl_debug.h>

#include <deque>

// omp.h belongs to the compiler, which need not be the one that built oneDNN.
extern "C" void omp_set_num_threads(int);

namespace tilebench::onednn {
namespace {

/// Bounds the memory that generated code takes, however many layers there are.
constexpr int cached_primitives = 16;

template <class Object, class... Parameters, class... Arguments>
std::shared_ptr<Object> create_handle(dnnl_status_t (*destroy)(Object*),
                                      dnnl_status_t (*create)(Object**, Parameters...), Arguments... arguments) {
  return {make_description(create, arguments...), destroy};
}

dnnl_engine_t get_engine() {
  omp_set_num_threads(1);
  static const auto cpu = [] {
    dnnl_set_max_cpu_isa(dnnl_cpu_isa_sse41);
    dnnl_set_primitive_cache_capacity(cached_primitives);
    return create_handle(dnnl_engine_destroy, dnnl_engine_create, dnnl_cpu, 0);
  }();
  return cpu.get();
}

}  // namespace

void require(dnnl_status_t status) {
  if (status == dnnl_out_of_memory) throw std::bad_alloc();
  if (status != dnnl_success)
    throw InputError(std::format("oneDNN does not take these sizes ({})", dnnl_status2str(status)));
}

dnnl_memory_desc_t make_memory_descriptor(const Shape& shape, const std::vector<Index>& strides) {
  if (count_elements(shape) > INT32_MAX) throw Infeasible("a tensor on the host may have 2^31 elements at most");
  return make_description(dnnl_memory_desc_init_by_strides, static_cast<int>(shape.size()), shape.data(), dnnl_f32,
                          strides.empty() ? nullptr : strides.data());
}

Sliding::Sliding(const std::vector<SlidingAxis>& axes) {
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    window[axis] = axes[axis].window;
    strides[axis] = axes[axis].stride;
    gaps[axis] = axes[axis].dilation - 1;
    before[axis] = axes[axis].pad_begin;
    after[axis] = axes[axis].get_overhang();
  }
}

Primitive::Primitive(const void* description, const Primitive* forward)
    : description_(create_handle(dnnl_primitive_desc_destroy, dnnl_primitive_desc_create, description, nullptr,
                                 get_engine(), forward ? forward->description_.get() : nullptr)) {}

const dnnl_memory_desc_t* Primitive::get_argument_descriptor(int argument) const {
  return dnnl_primitive_desc_query_md(description_.get(), dnnl_query_exec_arg_md, argument);
}

TensorType Primitive::get_workspace_type() const {
  return {DType::fp32,
          {ceil_div(static_cast<Index>(dnnl_memory_desc_get_size(get_argument_descriptor(DNNL_ARG_WORKSPACE))), 4)}};
}

Tensors Primitive::run(const std::map<int, const Tensor*>& inputs,
                       const std::vector<std::pair<int, TensorType>>& outputs) const {
  std::vector<std::shared_ptr<dnnl_memory>> memories;
  std::vector<dnnl_exec_arg_t> arguments;
  const auto bind = [&](int argument, const Tensor& tensor) {
    if (tensor.get_bytes().size() < dnnl_memory_desc_get_size(get_argument_descriptor(argument)))
      throw InputError(std::format("an operand of the shape {} is too small", format_shape(tensor.get_shape())));
    if (tensor.size() == 0) return;
    memories.push_back(create_handle(dnnl_memory_destroy, dnnl_memory_create, get_argument_descriptor(argument),
                                     get_engine(), const_cast<std::byte*>(tensor.get_bytes().data())));
    arguments.push_back({argument, memories.back().get()});
  };
  std::deque<Tensor> widened;
  for (const auto& [argument, tensor] : inputs)
    bind(argument, tensor->get_type() == DType::fp32 ? *tensor : widened.emplace_back(tensor->convert(DType::fp32)));
  Tensors results;
  results.reserve(outputs.size());
  for (const auto& [argument, output] : outputs) bind(argument, results.emplace_back(DType::fp32, output.shape));

  const auto primitive = create_handle(dnnl_primitive_destroy, dnnl_primitive_create, description_.get());
  const auto stream = create_handle(dnnl_stream_destroy, dnnl_stream_create, get_engine(), dnnl_stream_default_flags);
  require(dnnl_primitive_execute(primitive.get(), stream.get(), static_cast<int>(arguments.size()), arguments.data()));
  require(dnnl_stream_wait(stream.get()));
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (const DType type = outputs[index].second.type; type != DType::fp32)
      results[index] = results[index].convert(type);
  }
  return results;
}

Tensor Primitive::run(const Tensor& source, const TensorType& output) const {
  return std::move(run({{DNNL_ARG_SRC, &source}}, {{DNNL_ARG_DST, output}}).front());
}

}  // namespace tilebench::onednn

// oneDNN's primitives on Tensors. They compute in fp32, on one thread and with SSE4.1 at most, so that their bits do
// not depend on the host, and no thread is left behind to break a later fork.
#pragma once

#include <oneapi/dnnl/dnnl.h>

#include <map>
#include <memory>

#include "kernels/ops/shapes.hpp"
#include "kernels/ops/workload.hpp"

namespace tilebench::onednn {

/// Throws InputError if `status` is not success.
void require(dnnl_status_t status);

/// Creates an op descriptor by calling its initialization function `fill`.
template <class Description, class... Parameters, class... Arguments>
Description make_description(dnnl_status_t (*fill)(Description*, Parameters...), Arguments... arguments) {
  Description description;
  require(fill(&description, arguments...));
  return description;
}

/// The layout is row-major unless strides are given.
dnnl_memory_desc_t make_memory_descriptor(const Shape& shape, const std::vector<Index>& strides = {});

/// A sliding window, as convolution and pooling take it.
struct Sliding {
  explicit Sliding(const std::vector<SlidingAxis>& axes);

  dnnl_dims_t window{};
  dnnl_dims_t strides{};
  dnnl_dims_t gaps{};  ///< The number of elements between taps: dilation - 1.
  dnnl_dims_t before{};
  dnnl_dims_t after{};
};

class Primitive {
 public:
  /// A backward primitive may need the forward one.
  explicit Primitive(const void* description, const Primitive* forward = nullptr);

  /// Arguments are keyed by DNNL_ARG_*. Returns the outputs in the requested order.
  Tensors run(const std::map<int, const Tensor*>& inputs, const std::vector<std::pair<int, TensorType>>& outputs) const;
  /// Executes a primitive with the arguments DNNL_ARG_SRC and DNNL_ARG_DST.
  Tensor run(const Tensor& source, const TensorType& output) const;
  /// The type of the workspace tensor that a forward primitive passes to its backward primitive.
  TensorType get_workspace_type() const;

 private:
  const dnnl_memory_desc_t* get_argument_descriptor(int argument) const;

  std::shared_ptr<dnnl_primitive_desc> description_;
};

}  // namespace tilebench::onednn

#include "sim/scenario/keys.hpp"

namespace tilebench {
namespace {

LayerGraph build_matmul(const Settings& settings, const LayerOptions& /*options*/) {
  return {make_product_graph(
      Node(MatmulLayer{read_shape(settings), read_dtype(settings), settings.get_bool("accumulate")}))};
}

}  // namespace

OpDefinition define_matmul_op() {
  auto options = select_shared_keys({"shape", "groups"});
  options.push_back({"accumulate", "", "c += a b"});
  return {"matmul", "c[m,n] = a[m,k] b[k,n]", options, build_matmul};
}

}  // namespace tilebench

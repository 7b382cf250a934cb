#include <ranges>
#include "kernels/cpu/evaluate.hpp"
#include "support/test.hpp"

namespace tilebench::test {

TEST_CASE("a graph infers each shape, and the host backend evaluates it") {
  Graph graph;
  const ValueId x = graph.add_input("x", {DType::fp32, {2, 3}});
  const ValueId transposed = graph.add_node(Node(TransposeOp{}), {x}).outputs[0];
  const ValueId product = graph.add_node(Node(BatchMatmulLayer{{2, 3}, {3, 2}}), {x, transposed}).outputs[0];
  const ValueId sums = graph.add_node(Node(ReduceOp{find_reduction_function("reduce-sum"), {1}}), {product}).outputs[0];
  graph.outputs["y"] = sums;
  CHECK(graph.get_types({transposed, product, sums}) ==
        TensorTypes{{DType::fp32, {3, 2}}, {DType::fp32, {2, 2}}, {DType::fp32, {2}}});

  const Workload workload = lower_graph(graph);
  Tensors tensors = allocate_tensors(workload);
  tensors[0] = Tensor::from_values(DType::fp32, {2, 3}, std::vector{1.0, 2.0, 3.0, 4.0, 5.0, 6.0});
  cpu::evaluate_graph(graph, workload, tensors);
  CHECK(tensors[1].to_doubles() == std::vector<double>{14 + 32, 32 + 77});
}

TEST_CASE("a node whose operands do not match its op is rejected") {
  Graph graph;
  const ValueId x = graph.add_input("x", {DType::fp32, {2, 3}});
  const ValueId w = graph.add_input("w", {DType::fp32, {4, 2}});
  CHECK_THROWS_WITH(graph.add_node(Node(BatchMatmulLayer{{2, 3}, {3, 2}}), {x, w}),
                    ContainsSubstring("4x2; expected 3x2"));
  CHECK_THROWS_WITH(graph.add_node(Node(make_elementwise_op("add")), {x, w}), ContainsSubstring("do not broadcast"));
  CHECK_THROWS_WITH(graph.add_node(Node(ReshapeOp{{4, -1}}), {x}), ContainsSubstring("cannot reshape 2x3"));
}

TEST_CASE("a single layer is a graph whose lowering marks its activations") {
  const Graph graph = make_product_graph(Node(FcLayer{{2, 3, 4}, DType::int8, true, {true, true}}, {"x"}));
  CHECK(std::ranges::equal(graph.inputs | std::views::keys, std::array{"bias", "dy", "w", "x"}));
  CHECK(graph.values[graph.outputs.at("dx")].type == TensorType{DType::int32, {2, 3}});
  for (const TensorInfo& tensor : lower_graph(graph).tensors) CHECK(tensor.is_intermediate == (tensor.name == "x"));
}

TEST_CASE("the host backend evaluates every element-wise function") {
  const Tensor operand = Tensor::from_values(DType::fp32, {2}, std::vector{0.5, 2.0});
  for (const ElementwiseFunction& function : list_elementwise_functions()) {
    INFO(function.defaults.name);
    const Tensor result =
        cpu::evaluate_op(function.defaults, cpu::TensorPointers(function.defaults.operand_count, &operand));
    CHECK(result.get_shape() == Shape{2});
    CHECK((std::isfinite(result.at(0)) || std::isfinite(result.at(1))));
  }
}

}  // namespace tilebench::test

// Single ONNX nodes against values that follow from the operator specification.
#include <cmath>

#include "model_fixture.hpp"

namespace tilebench::test {
namespace {

using Attributes = std::map<std::string, ModelBuilder::AttributeSpec>;

/// Runs one node on the input `x` and the constants `operands`. An operand without elements is omitted.
DoubleList run_node(const std::string& op, const Tensor& x, const std::vector<Tensor>& operands,
                    const Attributes& attributes = {}) {
  ModelBuilder model(23);
  model.add_input("x", format_shape(x.get_shape()), x.get_type());
  std::vector<std::string> names{"x"};
  for (const Tensor& operand : operands) {
    names.push_back(operand.size() == 0 ? "" : std::format("operand{}", names.size()));
    if (operand.size() > 0) model.add_initializer(names.back(), operand);
  }
  ModelFixture fixture(model.add_node(op, names, {"y"}, attributes).add_output("y"));
  return fixture.set_input("x", x).run().read_saved("y").to_doubles();
}

Tensor make_vector(const DoubleList& values, DType type = DType::fp32) {
  return make_tensor({std::ssize(values)}, values, type);
}

void check_close(const DoubleList& actual, const DoubleList& expected) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t index = 0; index < actual.size(); ++index)
    CHECK(actual[index] == Approx(expected[index]).margin(1e-5));
}

const Tensor omitted(DType::fp32, {0});

}  // namespace

TEST_CASE("Cast wraps integers and rounds to fp8") {
  CHECK(run_node("Cast", make_vector({200, 255, 5}, DType::uint8), {}, {{"to", Index{3}}}) == DoubleList{-56, -1, 5});
  CHECK(run_node("Cast", make_vector({0.4789, 1000, 0.003, -17}), {}, {{"to", Index{onnx_type::float8_e4m3}}}) ==
        DoubleList{0.46875, 448, 0x1p-8, -16});
}

TEST_CASE("CastLike converts to bool if its second input is a comparison") {
  ModelFixture fixture(ModelBuilder()
                           .add_input("x", "3")
                           .add_node("Less", {"x", "x"}, {"mask"})
                           .add_node("CastLike", {"x", "mask"}, {"y"})
                           .add_output("y"));
  CHECK(fixture.set_input("x", make_vector({0, 0.5, 256})).run().read_saved("y").to_doubles() == DoubleList{0, 1, 1});
}

TEST_CASE("quantization saturates to output_dtype, and applies scales by block") {
  const Tensor x = make_vector({-1e5, 1, 1e5});
  const Tensor unit_scale = make_tensor({}, {1});
  CHECK(run_node("QuantizeLinear", x, {unit_scale}, {{"output_dtype", Index{5}}}) == DoubleList{-32768, 1, 32767});
  CHECK(run_node("QuantizeLinear", x, {unit_scale}, {{"output_dtype", Index{onnx_type::int4}}}) ==
        DoubleList{-8, 1, 7});
  CHECK(run_node("DequantizeLinear", make_vector({1, 2, 3}, DType::int8), {make_vector({2, 10})},
                 {{"axis", Index{0}}, {"block_size", Index{2}}}) == DoubleList{2, 4, 30});
}

TEST_CASE("4-bit and fp8 tensors are decoded") {
  const auto decode_listed = [](int element_type, Index count, const std::vector<int>& codes) {
    return parse_onnx_tensor(serialize_listed_tensor(element_type, {count}, codes), "tensor.pb").to_doubles();
  };
  CHECK(decode_listed(onnx_type::int4, 3, {0x8F, 0x07}) == DoubleList{-1, -8, 7});
  CHECK(decode_listed(onnx_type::float8_e4m3, 3, {0x7E, 0x01, 0xB8}) == DoubleList{448, 0x1p-9, -1});
}

TEST_CASE("Softmax and MaxPool propagate NaN and infinity") {
  CHECK(std::isnan(run_node("Softmax", make_vector({NAN, 1, 2}), {})[2]));
  const DoubleList pooled = run_node("MaxPool", make_tensor({1, 1, 4}, {-INFINITY, -INFINITY, 1, NAN}), {},
                                     {{"kernel_shape", IntegerList{2}}, {"strides", IntegerList{2}}});
  CHECK(pooled[0] == -INFINITY);
  CHECK(std::isnan(pooled[1]));
}

TEST_CASE("Slice, Resize and reductions handle their boundary cases") {
  const auto make_index = [](double value) { return make_vector({value}, DType::int64); };
  CHECK(run_node("Slice", make_vector({1, 2, 3}), {make_index(-10), make_index(-100), make_index(0), make_index(-1)}) ==
        DoubleList{1});
  CHECK(run_node("ReduceSumSquare", make_vector({-2, 3}), {}, {{"noop_with_empty_axes", Index{1}}}) ==
        DoubleList{4, 9});
  const Tensor ramp = make_tensor({1, 14}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13});
  CHECK(
      run_node("Resize", ramp, {omitted, omitted, make_index(18)},
               {{"axes", IntegerList{1}}, {"nearest_mode", "floor"}, {"coordinate_transformation_mode", "asymmetric"}})
          .at(9) == 7);
}

TEST_CASE("RMS and group normalization follow their formulas") {
  const Attributes no_epsilon{{"epsilon", 0.0F}, {"num_groups", Index{2}}};
  check_close(run_node("RMSNormalization", make_vector({1, 7}), {make_vector({5, 10})}, no_epsilon), {1, 14});
  check_close(run_node("GroupNormalization", make_tensor({1, 4, 1}, {1, 3, 10, 0}),
                       {make_vector({1, 2, 3, 4}), make_vector({0, 0, 0, 1})}, no_epsilon),
              {-1, 2, 3, -3});
}

TEST_CASE("Einsum contracts, sums and transposes") {
  const Tensor x = make_tensor({2, 2}, {1, 2, 3, 4});
  const Tensor w = make_tensor({2, 2}, {1, 10, 100, 1000});
  CHECK(run_node("Einsum", x, {w}, {{"equation", "ij,kj->ki"}}) == DoubleList{21, 43, 2100, 4300});
  CHECK(run_node("Einsum", x, {w}, {{"equation", "...j,...j"}}) == DoubleList{21, 4300});
  CHECK(run_node("Einsum", x, {}, {{"equation", "ij->j"}}) == DoubleList{4, 6});
}

TEST_CASE("causal Attention averages the visible values if all scores are equal") {
  check_close(
      run_node("Attention", make_tensor({1, 2, 2, 1}, {0, 0, 0, 0}),
               {make_tensor({1, 1, 2, 1}, {1, 2}), make_tensor({1, 1, 2, 1}, {4, 8})}, {{"is_causal", Index{1}}}),
      {4, 6, 4, 6});
}

TEST_CASE("a GRU applies its reset gate before or after the recurrent bias") {
  const Index linear_before_reset = GENERATE(0, 1);
  // With zero weights both gates are 1/2, and the candidate is tanh of its recurrent bias.
  const Tensor weights(DType::fp32, {1, 3, 1});
  check_close(run_node("GRU", make_tensor({1, 1, 1}, {1}), {weights, weights, make_tensor({1, 6}, {0, 0, 0, 0, 0, 1})},
                       {{"linear_before_reset", linear_before_reset}}),
              {std::tanh(linear_before_reset == 1 ? 0.5 : 1) / 2});
}

TEST_CASE("GatherElements and the losses select by index") {
  const Tensor x = make_tensor({2, 2}, {1, 2, 3, 4});
  CHECK(run_node("GatherElements", x, {make_tensor({2, 1}, {-1, 0}, DType::int64)}, {{"axis", Index{1}}}) ==
        DoubleList{2, 3});
  CHECK(run_node("NegativeLogLikelihoodLoss", x, {make_vector({1, 0}, DType::int64), make_vector({3, 1})}) ==
        DoubleList{-2.75});
}

TEST_CASE("RotaryEmbedding rotates pairs of features") {
  const auto [interleaved, expected] = GENERATE(table<Index, DoubleList>({{0, {-3, -4, 1, 2}}, {1, {-2, 1, -4, 3}}}));
  CHECK(run_node("RotaryEmbedding", make_tensor({1, 1, 1, 4}, {1, 2, 3, 4}),
                 {make_tensor({1, 1, 2}, {0, 0}), make_tensor({1, 1, 2}, {1, 1})},
                 {{"interleaved", interleaved}}) == expected);
}

TEST_CASE("a large bias of an int8 layer does not wrap") {
  ModelFixture fixture(ModelBuilder()
                           .add_input("x", "1x2")
                           .add_initializer("w", make_tensor({1, 2}, {0.01, 0.01}))
                           .add_initializer("bias", make_vector({2}))
                           .add_node("Gemm", {"x", "w", "bias"}, {"y"}, {{"transB", Index{1}}})
                           .add_output("y"));
  fixture.scenario.command_line.set("dtype", {"int8"});
  check_close(fixture.set_input("x", make_tensor({1, 2}, {0.001, 0.001})).run().read_saved("y").to_doubles(),
              {2.00002});
}

TEST_CASE("a run without values rejects a stale output in the --save directory") {
  ModelFixture fixture(ModelBuilder().add_input("x", "1").add_node("vendor.Unknown", {"x"}, {"y"}).add_output("y"));
  write_npy(fixture.directory.get_path() / "out/y.npy", make_vector({1}));
  CHECK_THROWS_WITH(fixture.run(), ContainsSubstring("earlier run"));
}

}  // namespace tilebench::test

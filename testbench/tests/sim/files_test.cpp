#include "models/base/files.hpp"

#include "sim/api/evaluate.hpp"
#include "sim/hardware/hardware_file.hpp"
#include "sim/import/tensor_conversion.hpp"
#include "sim/import/tensor_file.hpp"
#include "sim/scenario/keys.hpp"
#include "sim/scenario/scenario.hpp"
#include "support/test.hpp"

using namespace tilebench;
using namespace tilebench::test;

namespace {

template <class Element>
std::string make_npy(const std::string& descr, bool fortran, const std::string& shape,
                     const std::vector<Element>& elements) {
  const std::string dict =
      "{'descr': '" + descr + "', 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(dict.size()) + '\0' + dict +
         std::string(reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(Element));
}

}  // namespace

TEST_CASE("a matrix reads the same in any element type, byte order and element order") {
  const std::vector<double> expected{1, 2, 3, 4, 5, -6};
  for (const std::string& file :
       {make_npy<float>("<f4", false, "(2, 3)", {1, 2, 3, 4, 5, -6}),
        make_npy<std::int64_t>("<i8", false, "(2L, 3L)", {1, 2, 3, 4, 5, -6}),
        make_npy<double>("<f8", true, "(2, 3)", {1, 4, 2, 5, 3, -6}),
        make_npy<std::uint16_t>(">i2", false, "(2, 3)", {0x100, 0x200, 0x300, 0x400, 0x500, 0xFAFF})}) {
    const Tensor tensor = parse_npy(file, "a.npy");
    CHECK(tensor.get_shape() == Shape{2, 3});
    CHECK(tensor.to_doubles() == expected);
  }
}

TEST_CASE("a damaged .npy file is refused before anything is allocated") {
  CHECK_THROWS_WITH(parse_npy(make_npy<float>("<f4", false, "(100000, 100000)", {1}), "a.npy"),
                    ContainsSubstring("a.npy: a shape of 100000x100000"));
  CHECK_THROWS_WITH(parse_npy(make_npy<float>("<f4", false, "(4294967296, 4294967296)", {1}), "a.npy"),
                    ContainsSubstring("2^63"));
  CHECK_THROWS_WITH(parse_npy(make_npy<float>("<c8", false, "(1,)", {1, 2}), "a.npy"), ContainsSubstring("<c8"));
  CHECK_THROWS_WITH(parse_npy("PK\x03\x04", "a.npz"), ContainsSubstring(".npz"));
}

TEST_CASE("a saved tensor reads back, under a name that stays inside the directory") {
  const TemporaryDirectory directory;
  const Tensor tensor = Tensor::from_values(DType::bf16, {3}, std::vector{1.5, -2.0, 256.0});
  REQUIRE(make_npy_file_name("../a/b") == "..%2Fa%2Fb.npy");
  write_npy(directory.get_path() / "t.npy", tensor);
  CHECK(read_tensor(directory.get_path() / "t.npy") == tensor.convert(DType::fp32));
}

TEST_CASE("inputs are converted or quantized, and never silently changed for int8") {
  const Tensor given = Tensor::from_values(DType::fp32, {2}, std::vector{0.5, -100.0});
  const TensorInfo int8{"a", DType::int8, {1, 2}, Role::input};
  CHECK_THROWS_WITH(convert_input(given, int8, {}, "a.npy"), ContainsSubstring("--scale"));
  CHECK(convert_input(given, int8, 0.5, "a.npy").to_doubles() == std::vector{1.0, -128.0});
  CHECK_THROWS_WITH(convert_input(given, {"a", DType::fp32, {3}, Role::input}, {}, "a.npy"),
                    ContainsSubstring("a.npy: has the shape 2"));
  CHECK(convert_input(Tensor::from_values(DType::int8, {1}, std::vector{-6.0}), {"w", DType::fp16, {1}, Role::input},
                      0.25, "")
            .at(0) == -1.5);
  const Tensor scaled = convert_input(Tensor::from_values(DType::fp32, {1}, std::vector{3072.0}),
                                      {"a", DType::fp8_143, {1}, Role::input}, 16.0, "");
  CHECK(scaled.at(0) == 3072);
}

TEST_CASE("an output appears whole or not at all") {
  const TemporaryDirectory directory;
  write_file(directory.get_path() / "out", "old");
  OutputFile(directory.get_path() / "out").write("half");
  CHECK(read_file(directory.get_path() / "out") == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(directory.get_path()), {}) == 1);
  CHECK_THROWS_WITH(write_file("/dev/full", "text"), ContainsSubstring("cannot write"));
}

TEST_CASE("the command line wins over a layer, and a layer over the top of its file") {
  Scenario scenario = parse_scenario(
      "dtype = 'fp16'\r\nseed = 2\r\nstrategy = 'kernel=k.c'\r\n[[layer]]\r\nshape = [2, 3, 5]\r\nSeed = 3\r\n"
      "[sweep]\r\nl1.banks = [4, 8]\r\n",
      "in/s.toml");
  scenario.command_line = {{"dtype", "BF16"}};
  const Layer layer = build_layer(scenario.merge_settings(scenario.layers.at(0)));
  CHECK(layer.workload.type == DType::bf16);
  CHECK(layer.workload.count_macs() == 30);
  CHECK(layer.options.seed == 3);
  CHECK(scenario.strategies == std::vector<std::string>{"kernel=in/k.c"});
  CHECK(scenario.sweep.at(0).key == "l1.banks");
}

TEST_CASE("a mistake in a scenario is named with its line") {
  const auto load = [](const std::string& text) {
    const Scenario scenario = parse_scenario(text, "s.toml");
    build_layer(scenario.merge_settings(scenario.layers.at(0)));
  };
  CHECK_THROWS_WITH(load("[[layer]]\nshape = '4x4x4'\ndtpye = 'fp16'"),
                    "s.toml:3: unknown key 'dtpye'; did you mean 'dtype'?");
  CHECK_THROWS_WITH(load("[[layer]]\nshape = '4x4'"), ContainsSubstring("s.toml:2: shape: needs three sizes"));
  CHECK_THROWS_WITH(load("[[layer]]\nshape = '4x4x4'\nbias = true"),
                    ContainsSubstring("s.toml:3: bias: does not apply"));
  CHECK_THROWS_WITH(load("[layer]\nshape = '4x4x4'"), ContainsSubstring("[[layer]]"));
  CHECK_THROWS_WITH(load("\nshape = 4x4"), ContainsSubstring("s.toml:2:"));
}

TEST_CASE("every built-in scenario and preset loads") {
  for (const std::string& name : list_preset_names()) CHECK(load_machine(name).parameters.contains("clock_mhz"));
  for (const std::string& name : list_built_in_scenarios()) {
    CAPTURE(name);
    const Scenario scenario = load_scenario(name);
    CHECK_FALSE(scenario.description.empty());
    CHECK_FALSE(load_machines(get_builtin_registry(), scenario.hardware, scenario.set).empty());
    for (const Settings& layer : scenario.layers)
      CHECK_FALSE(find_op_definition(scenario.merge_settings(layer)).name.empty());
  }
}

TEST_CASE("a hardware file builds on a preset") {
  const TemporaryDirectory directory;
  const std::string file = directory.get_path() / "mine.toml";
  write_file(file,
             "\xEF\xBB\xBF"
             "base = 'pulp-open'\n[l1]\nbanks = { value = 32, basis = 'measured' }\n");
  const MachineSpec machine = load_machine(file, {{"cores", "4"}});
  CHECK(machine.hardware.name == "mine");
  CHECK(machine.parameters.at("l1.banks") == "32");
  CHECK(machine.parameters.at("cores") == "4");
  write_file(file, "base = 'pulp-open'\nl1.bankz = 8\n");
  CHECK_THROWS_WITH(load_machine(file),
                    ContainsSubstring("mine.toml:2: unknown hardware parameter 'l1.bankz'; did you mean 'l1.banks'?"));
  write_file(file, "base = 'mine.toml'\n");
  CHECK_THROWS_WITH(load_machine(file), ContainsSubstring("circle"));
}

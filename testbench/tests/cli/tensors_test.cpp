// Users' tensors and files on their way in and out.
#include "sim/import/tensor_file.hpp"
#include "support/test.hpp"
#include "support/workspace.hpp"

namespace tilebench::test {
namespace {

const std::string on_ipu = " --hardware ipu-c600 --set tiles=4 ";

class TensorWorkspace : public Workspace {
 public:
  void save(const std::string& name, const Shape& shape, const std::vector<double>& values) const {
    write_npy(get_path(name), Tensor::from_values(DType::fp32, shape, values));
  }
  std::vector<double> load(const std::string& name) const { return read_tensor(get_path(name)).to_doubles(); }
};

}  // namespace

TEST_CASE_METHOD(TensorWorkspace, "fp8 inputs get a scale that neither clips nor flushes them") {
  const std::string type = GENERATE("fp8-143", "fp8-152");
  save("a.npy", {1, 2}, {0x1p20, 0x3p19});
  save("b.npy", {2, 1}, {0x1p-22, 0x1p-21});
  capture_output("tilebench run --shape 1x2x1 --input a=a.npy --input b=b.npy --save out --dtype " + type + on_ipu);
  CHECK(load("out/c.npy") == std::vector{1.0});
}

TEST_CASE_METHOD(TensorWorkspace, "a finite input that overflows the layer's type is refused") {
  save("a.npy", {1, 2}, {1, -1e6});
  const std::string run = "tilebench run --shape 1x2x1 --dtype fp16 --input a=a.npy" + on_ipu;
  CHECK_THAT(capture_output(run, 2), ContainsSubstring("a.npy") && ContainsSubstring("65504"));
  save("a.npy", {1, 2}, {65510, INFINITY});
  capture_output(run);
}

TEST_CASE_METHOD(TensorWorkspace, "saved tensors are enough to compute the output") {
  capture_output("tilebench run --shape 1x1x1 --accumulate --save sum" + on_ipu);
  CHECK(load("sum/c.npy")[0] == load("sum/c_start.npy")[0] + load("sum/a.npy")[0] * load("sum/b.npy")[0]);
  capture_output("tilebench run --op sparse-fc --shape 1x2x1 --density 0.5 --save sparse" + on_ipu);
  const auto x = load("sparse/x.npy");
  const auto w = load("sparse/w.npy");
  CHECK(load("sparse/y.npy")[0] == x[0] * w[0] + x[1] * w[1]);
}

TEST_CASE_METHOD(TensorWorkspace, "a report does not replace another output") {
  capture_output("tilebench run --shape 2x2x2 --trace same.json --report same.json" + on_ipu, 2);
  capture_output("tilebench sweep --shape 2x2x2 --out grid --report grid/results.json" + on_ipu, 2);
  for (const std::string file : {"same.json", "grid/results.json"})
    CHECK_THAT(read_file(get_path(file)), !ContainsSubstring("<html"));
}

TEST_CASE_METHOD(TensorWorkspace, "no output replaces a file that the command reads") {
  const auto [file, arguments] = GENERATE(table<std::string, std::string>({
      {"out/mapping.txt", "run --shape 2x2x2 --strategy mapping=out/mapping.txt --save ./out" + on_ipu},
      {"out/c.npy", "run --shape 2x2x2 --accumulate --input c=out/c.npy --save out" + on_ipu},
      {"out/a.npy", "run --op fc --weights out/a.npy --report out/a.npy" + on_ipu},
      {"layer.toml", "run layer.toml --report link" + on_ipu},
      {"old.json", "run layer.toml --baseline old.json --trace old.json" + on_ipu},
      {"old.json", "report old.json --out old.json"},
  }));
  write("layer.toml", "[[layer]]\nshape = '2x2x2'");
  capture_output("ln -s layer.toml link; tilebench run layer.toml --save out --format json >old.json" + on_ipu);
  const std::string before = read_file(get_path(file));
  CHECK_THAT(capture_output("tilebench " + arguments, 2), ContainsSubstring("already uses"));
  CHECK(read_file(get_path(file)) == before);
}

}  // namespace tilebench::test

// How fast the PULP cluster is simulated, in CPU time. An argument picks the loops whose names hold it.

#include <ctime>
#include <print>

#include "models/base/files.hpp"
#include "models/base/process.hpp"
#include "models/pulp/machine.hpp"

namespace {

using namespace tilebench;
using namespace tilebench::pulp;

Image build(const std::string& loop) {
  const TemporaryDirectory directory;
  const std::string output = directory.get_path() / "loop.elf";
  const std::string runtime = "testbench/tests/pulp_model/rtl/";
  const ProcessResult compiled = run_process(
      {"clang-22", "--target=riscv32-unknown-elf", "-march=rv32imc_zfinx", "-mabi=ilp32", "-mno-relax", "-fuse-ld=lld",
       "-nostdlib", "-I.", "-T", runtime + "link.ld", runtime + "crt0.S", "testbench/benchmarks/pulp/loops.S",
       "-D" + loop, loop == "NAIVE" ? "-DTILES=8000" : "-DTILES=2000", "-o", output},
      TILEBENCH_SOURCE_DIRECTORY);
  if (compiled.status != 0) throw InputError(compiled.output);
  return read_elf(output);
}

template <class Work>
double measure_cpu_seconds(const Work& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void time_loop(const std::string& loop) {
  const Image image = build(loop);
  for (const bool shared : {false, true}) {
    ClusterConfig config;
    config.core.small_floats = true;
    config.fpu.count = shared ? 4 : 8;
    config.icache.present = shared;
    Machine machine(config);
    machine.load(image);
    RunResult result;
    const double microseconds = 1e6 * measure_cpu_seconds([&] { result = machine.run(); });
    std::print("{:<14}{:<30}{:>16.0f}{:>12.1f}\n", loop, shared ? "4 FPUs, instruction cache" : "8 FPUs, ideal fetch",
               static_cast<double>(result.get_instructions()) / microseconds,
               static_cast<double>(result.cycles) / microseconds);
  }
}

void time_set_up() {
  constexpr int repeats = 200;
  const Image image = build("NAIVE");
  const double seconds = measure_cpu_seconds([&] {
    for (int i = 0; i < repeats; ++i) {
      Machine machine({});
      machine.load(image);
      try {
        machine.run({.cycle_limit = 100});
      } catch (const ProgramFault&) {
        continue;
      }
    }
  });
  std::print("building a machine, loading it and running 100 cycles: {:.0f} us\n", 1e6 * seconds / repeats);
}

}  // namespace

int main(int argc, char** argv) try {
  std::print("{:<14}{:<30}{:>16}{:>12}\n", "loop", "8 cores with", "M instructions/s", "M cycles/s");
  for (const std::string loop : {"NAIVE", "FP32_4X4", "FP16_4X4", "FP16_DOT_4X4", "INT8_4X4", "DMA"})
    if (argc < 2 || loop.contains(argv[1])) time_loop(loop);
  if (argc < 2) time_set_up();
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return EXIT_FAILURE;
}

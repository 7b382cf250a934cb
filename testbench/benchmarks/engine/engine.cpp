// Host time for each cycle of the engine alone, on a memory that grants every request.

#include <bit>
#include <ctime>
#include <print>

#include "models/engine/factory.hpp"
#include "models/engine/rtl_engine.hpp"
#include "testbench/rtl/test_vector.hpp"

namespace tilebench::engine {
namespace {

Cycles run_job(pulp::Accelerator& engine, const EngineJob& job, const BenchMemory& memory) {
  pulp::AcceleratorPorts ports;
  engine.reset();
  for (const auto& [offset, value] : job.list_register_writes()) {
    engine.write(offset, value);
    engine.tick(ports);
  }
  engine.write(ENGINE_TRIGGER, 0);
  Cycles cycles = 0;
  for (; !engine.tick(ports); ++cycles) {
    ports.grants = ports.requests;
    for (std::uint32_t rest = ports.requests; rest != 0; rest &= rest - 1)
      ports.read_data[std::countr_zero(rest)] = memory.get(ports.address[std::countr_zero(rest)], 4);
  }
  return cycles;
}

void measure(const std::string& kind, const JobSpec& spec) {
  const TestVector test_vector(Case{{spec}});
  const auto engine = make_engine({}, {.uses_rtl = kind == std::string_view("rtl")});
  Cycles cycles = 0, all_cycles = 0;
  const std::clock_t start = std::clock();
  while (std::clock() - start < CLOCKS_PER_SEC / 4)
    all_cycles += cycles = run_job(*engine, test_vector.jobs[0], test_vector.memory);
  const double nanoseconds = 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  std::print("{:<6}{:<5}{:<12}{:>8} cycles {:>7.2f}% busy {:>7.0f} ns a cycle\n", kind, spec.fp16 ? "fp16" : "int8",
             spec.format_shape(), cycles,
             100.0 * spec.m * spec.k * spec.n / Geometry{}.compute_peak_macs_per_cycle() / static_cast<double>(cycles),
             nanoseconds / static_cast<double>(all_cycles));
}

}  // namespace
}  // namespace tilebench::engine

int main() {
  using namespace tilebench::engine;
  for (const JobSpec& spec :
       {JobSpec{96, 192, 96, true}, JobSpec{96, 192, 96}, JobSpec{1, 251, 251, true}, JobSpec{127, 1, 127, true}}) {
    measure("model", spec);
    if (has_rtl()) measure("rtl", spec);
  }
}

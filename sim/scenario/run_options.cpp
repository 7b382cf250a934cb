#include "sim/scenario/run_options.hpp"

#include <array>

namespace tilebench {
namespace {

std::optional<double> read_optional_double(const Settings& settings, std::string_view key, double min, double max) {
  return settings.has(key) ? std::optional(settings.get_double(key, min, min, max)) : std::nullopt;
}

IpuOptions read_ipu_options(const Settings& settings) {
  IpuOptions options{.linear_layout = settings.get_choice("layout", {"native", "linear"}) == 1,
                     .memory_proportion = read_optional_double(settings, "memory-proportion", 0, 1),
                     .static_sparsity = settings.get_choice("sparsity", {"dynamic", "static"}) == 1,
                     .max_density = read_optional_double(settings, "max-density", 0, 1),
                     .bucket_oversize = read_optional_double(settings, "bucket-oversize", 0, 1000)};
  options.rounding.stochastic = settings.get_choice("rounding", {"nearest", "stochastic"}) == 1;
  options.rounding.overflow = settings.get_enum<Overflow>("overflow", {"saturate", "nan"});
  return options;
}

OptionInfo declare_for_family(std::string family, OptionInfo option) {
  option.family = std::move(family);
  return option;
}

}  // namespace

const std::vector<OptionInfo>& list_common_options() {
  static const std::vector<OptionInfo> options{
      {"op", "NAME", "matmul (default), fc, sparse-fc, or another of `list ops`"},
      {"name", "TEXT", "the layer's name in results"},
      {"dtype", "TYPE", "fp32 (default), fp16, bf16, int8, fp8-143 or fp8-152"},
      {"partials", "TYPE", "the type of partial sums (default: fp32 where there is a choice)"},
      {"mode", "simulate|estimate", "estimate evaluates only the cost model, and computes no values"},
      {"seed", "N", "of stimulus and random patterns (default 1)"},
      {"explain", "", "list the other candidate plans, and why each was slower or infeasible"},
      {"steps", "N", "also give the cycles of N steps; inference lays its weights out once"},
      {"scale", "S", "quantizes inputs: an int8 or fp8 value v stands for v * S"},
      declare_for_family("ipu", {"layout", "native|linear",
                                 "IPU: inputs start in the plan's layout, or evenly spread in row-major order"}),
      declare_for_family("ipu", {"memory-proportion", "P",
                                 "IPU: the fraction of a tile's SRAM for temporary buffers; 0 minimizes them"}),
      declare_for_family(
          "ipu", {"rounding", "nearest|stochastic", "IPU: how results are rounded to fp16; --seed seeds the tiles"}),
      declare_for_family("ipu", {"overflow", "saturate|nan", "IPU: the value of an fp16 result that overflows"}),
      declare_for_family("ipu", {"sparsity", "dynamic|static",
                                 "IPU: the pattern is data in buckets, or known when the program is built"}),
      declare_for_family(
          "ipu", {"max-density", "D", "IPU: dynamic poplibs plans for this density, rather than the pattern's own"}),
      declare_for_family("ipu",
                         {"bucket-oversize", "P", "IPU: the spare fraction of a dynamic poplibs bucket (default 0.3)"}),
      declare_for_family(
          "pulp", {"placement", "l2|l1", "PULP: where the operands start and end. Default l2, so DMA is counted"}),
      declare_for_family("pulp", {"engine", "model|rtl", "which matmul engine runs. Default model"}),
      declare_for_family("pulp", {"rtl", "DIR", "your own sources of the engine; implies --engine rtl", true}),
      declare_for_family("pulp",
                         {"waveform", "FILE.vcd", "write the engine's signals there; implies --engine rtl", true}),
  };
  return options;
}

Mode read_mode(const Settings& settings) { return settings.get_enum<Mode>("mode", {"simulate", "estimate"}); }

std::uint64_t read_seed(const Settings& settings) { return settings.get_integer("seed", 1, 0, INT64_MAX); }

engine::EngineOptions read_engine_options(const Settings& settings) {
  for (const char* key : {"rtl", "waveform"}) {
    if (settings.has(key) && settings.get_string(key).empty()) settings.reject(key, "the path is empty");
  }
  const bool implies_rtl = settings.has("rtl") || settings.has("waveform");
  const bool uses_rtl = settings.get_choice("engine", {"model", "rtl"}, implies_rtl ? 1 : 0) == 1;
  if (implies_rtl && !uses_rtl) settings.reject("engine", "is model, but --rtl and --waveform need the RTL");
  return {uses_rtl, settings.get_string("rtl"), settings.get_string("waveform")};
}

LayerOptions read_layer_options(const Settings& settings) {
  LayerOptions options{
      .compile = {.mode = read_mode(settings),
                  .explain = settings.get_bool("explain"),
                  .ipu = read_ipu_options(settings),
                  .pulp = {settings.get_enum<MemoryLevel>("placement", {"l2", "l1"}), read_engine_options(settings)}},
      .seed = read_seed(settings),
      .scale = read_optional_double(settings, "scale", 1e-30, 1e30)};
  if (settings.has("steps")) options.step_count = settings.get_integer("steps", 1, 1, 1'000'000'000);
  if (settings.has("partials")) {
    constexpr std::array types{DType::fp32, DType::fp16, DType::bf16, DType::int32};
    options.partials = types.at(settings.get_choice("partials", {"fp32", "fp16", "bf16", "int32"}));
  }
  return options;
}

}  // namespace tilebench

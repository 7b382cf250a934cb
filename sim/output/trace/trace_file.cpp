#include "sim/output/trace/trace_file.hpp"

#include "models/base/text.hpp"

namespace tilebench {

std::unique_ptr<TraceFile> open_trace(const std::filesystem::path& path) {
  const std::string extension = to_lowercase(path.extension().string());
  if (extension == ".json") return open_perfetto_trace(path);
  if (extension == ".vcd") return open_vcd_trace(path);
  throw InputError(path.string() + ": a trace's name must end in .json, for Perfetto, or .vcd, for GTKWave");
}

}  // namespace tilebench

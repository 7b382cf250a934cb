// Traces of one or more runs in a file, for Perfetto or GTKWave. Spans go to disk as they come.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "models/base/trace.hpp"

namespace tilebench {

class TraceFile {
 public:
  virtual ~TraceFile() = default;

  /// Ends the run before, if any. Each run starts at cycle 0. The sink lives as long as this file.
  virtual TraceSink* begin_run(const std::string& label) = 0;
  /// Atomically creates the file.
  virtual void commit() = 0;
};

/// By the extension, .json or .vcd. A cycle shows as the format's unit: a microsecond, or a nanosecond.
std::unique_ptr<TraceFile> open_trace(const std::filesystem::path& path);

std::unique_ptr<TraceFile> open_perfetto_trace(const std::filesystem::path& path);
std::unique_ptr<TraceFile> open_vcd_trace(const std::filesystem::path& path);

}  // namespace tilebench

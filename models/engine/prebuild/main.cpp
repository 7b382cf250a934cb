// A step of the build: Verilates the built-in sources at the default geometry into the file that it is given.
#include <cstdio>

#include "models/base/files.hpp"
#include "models/engine/job.hpp"
#include "models/verilator/verilate.hpp"

int main(int argc, char** argv) try {
  using namespace tilebench;
  if (argc != 2) throw InputError("usage: prebuild_engine OUTPUT.so");
  const engine::Geometry geometry;
  const TemporaryDirectory cache;
  const engine::RtlBuild build{engine::get_built_in_rtl(), geometry.rows, geometry.cols, geometry.ports};
  write_file(argv[1], read_file(engine::verilate(build, cache.get_path())));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

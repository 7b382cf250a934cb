#include "support/workspace.hpp"

#include "models/base/text.hpp"
#include "support/test.hpp"

namespace tilebench::test {

ProcessResult Workspace::run_shell(const std::string& commands) const {
  const std::string build = quote_for_shell(get_build_directory().string());
  return run_process(
      {"sh", "-c", "export PATH=" + build + ":$PATH XDG_CACHE_HOME=" + build + "/test-cache\n" + commands},
      directory_.get_path());
}

std::string Workspace::capture_output(const std::string& commands, int status) const {
  const ProcessResult result = run_shell(commands);
  INFO(commands << "\n" << result.output);
  REQUIRE(result.status == status);
  return result.output;
}

}  // namespace tilebench::test

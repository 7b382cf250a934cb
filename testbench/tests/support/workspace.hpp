// A user's empty directory, with the built program on the PATH.
#pragma once

#include "models/base/files.hpp"
#include "models/base/process.hpp"

namespace tilebench::test {

class Workspace {
 public:
  std::filesystem::path get_path(const std::string& name) const { return directory_.get_path() / name; }
  void write(const std::string& name, const std::string& text) const { write_file(get_path(name), text); }
  ProcessResult run_shell(const std::string& commands) const;
  /// What the commands print. They must end with this status.
  std::string capture_output(const std::string& commands, int status = 0) const;

 private:
  TemporaryDirectory directory_;
};

}  // namespace tilebench::test

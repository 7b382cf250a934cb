// The key of a stored point: a hash of everything that its result depends on.
#pragma once

#include "sim/sweep/grid.hpp"

namespace tilebench {

using Fingerprint = std::uint64_t;

/// A fingerprint covers the executable, the resolved hardware, the point's settings and the contents of each file that
/// they name. It excludes the point's grid index, so stored points stay valid when a grid is extended.
class Fingerprints {
 public:
  /// Reads the files. `common` is any other text that the results depend on.
  Fingerprints(const SweepGrid& grid, std::string_view common);

  Fingerprint compute_fingerprint(const SweepGrid& grid, const Point& point) const;
  /// An InputError if one of the files has been written since it was read.
  void require_files_unchanged() const;

 private:
  void add_setting(const std::string& key, const Setting& setting);
  void add_file(const std::string& named_by, const std::filesystem::path& path);
  std::string describe(const std::string& text) const;

  std::string common_;
  std::vector<std::string> machines_;
  std::map<std::string, Fingerprint> contents_;  ///< Keyed by the text of the setting or strategy that names the file.
  std::map<std::filesystem::path, std::filesystem::file_time_type> written_;
};

Fingerprint hash_bytes(std::string_view bytes);

}  // namespace tilebench

// Completed points on disk. Each writer appends to its own journal, so that no file is written by several nodes. A
// record is a line with a checksum, so a record truncated by a kill or a full disk is ignored.
#pragma once

#include <fstream>
#include <unordered_map>

#include "sim/sweep/fingerprint.hpp"

namespace tilebench {

class Journal {
 public:
  /// Makes a new file in the directory. Processes forked from this one may append to it at the same time.
  explicit Journal(const std::filesystem::path& directory);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// `text` has no line break. A failed write throws InputError.
  void append(Fingerprint key, std::string_view text) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
};

/// Keeps only each record's position in memory.
class PointStore {
 public:
  explicit PointStore(std::filesystem::path directory);

  const std::filesystem::path& get_directory() const { return directory_; }
  /// Indexes the records appended since the last call.
  void refresh();
  bool has(Fingerprint key) const { return places_.contains(key); }
  std::string read(Fingerprint key);

 private:
  /// The journals seen, and how far each has been read.
  using Journals = std::map<std::filesystem::path, Index>;

  struct RecordLocation {
    const std::filesystem::path* journal = nullptr;
    Index offset = 0;
  };

  void scan(Journals::value_type& journal);

  std::filesystem::path directory_;
  Journals journals_;
  std::unordered_map<Fingerprint, RecordLocation> places_;
  std::ifstream reader_;
  const std::filesystem::path* reading_ = nullptr;
};

/// Excludes other sweeps from the directory until this process exits.
class DirectoryLock {
 public:
  explicit DirectoryLock(const std::filesystem::path& directory);
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

 private:
  int descriptor_;
};

/// Differs between calls, processes and machines.
std::string make_unique_name();

}  // namespace tilebench

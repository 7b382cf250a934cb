// Reading and writing files, with errors that name them.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace tilebench {

std::string read_file(const std::filesystem::path& path);
/// Like read_file, but removes a UTF-8 byte order mark.
std::string read_text_file(const std::filesystem::path& path);

/// Prevents any OutputFile from replacing this file, under any of its names. The file need not exist.
void protect_file(const std::filesystem::path& path);

/// A file that is replaced atomically by commit(). Missing directories are created. A failed write throws InputError.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_path_;  ///< Empty for a device or pipe, which is written directly.
  std::FILE* file_ = nullptr;
};

void write_file(const std::filesystem::path& path, std::string_view contents);

/// A new private directory, which is removed recursively on destruction.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const std::filesystem::path& get_path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tilebench

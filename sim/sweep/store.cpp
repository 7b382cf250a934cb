#include "sim/sweep/store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <charconv>
#include <cstring>
#include <random>

namespace tilebench {
namespace {
namespace fs = std::filesystem;

// A record is "CHECKSUM KEY TEXT", with both numbers in hexadecimal. The checksum covers the rest of the line.
constexpr std::size_t number_width = 17;
constexpr std::string_view journal_extension = ".journal";

std::string prefix_with_number(Fingerprint number, std::string_view text) {
  return std::format("{:016x} {}", number, text);
}

Fingerprint parse_leading_number(std::string_view text) {
  Fingerprint number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, 16);
  return number;
}

std::optional<Fingerprint> parse_key(std::string_view line) {
  if (line.size() < 2 * number_width || parse_leading_number(line) != hash_bytes(line.substr(number_width))) return {};
  return parse_leading_number(line.substr(number_width));
}

[[noreturn]] void throw_write_error(const fs::path& path) {
  throw InputError(std::format("{}: cannot write: {}", path.string(), std::strerror(errno)));
}

int open_to_append(const fs::path& path) {
  std::error_code ignored;  // open reports the cause
  fs::create_directories(path.parent_path(), ignored);
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor < 0) throw_write_error(path);
  return descriptor;
}

}  // namespace

std::string make_unique_name() {
  std::random_device device;
  return std::format("{:08x}{:08x}", device(), device());
}

Journal::Journal(const fs::path& directory)
    : path_(directory / make_unique_name().append(journal_extension)), descriptor_(open_to_append(path_)) {}

Journal::~Journal() { close(descriptor_); }

void Journal::append(Fingerprint key, std::string_view text) const {
  const std::string record = prefix_with_number(key, text);
  // The first line break ends whatever a killed process left unfinished.
  const std::string line = '\n' + prefix_with_number(hash_bytes(record), record) + '\n';
  for (std::string_view left = line; !left.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, left.data(), left.size()));
    if (written < 0) throw_write_error(path_);
    left.remove_prefix(written);
  }
}

PointStore::PointStore(fs::path directory) : directory_(std::move(directory)) { refresh(); }

void PointStore::refresh() {
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(directory_, missing))
    if (entry.path().extension() == journal_extension) scan(*journals_.try_emplace(entry.path(), 0).first);
  reading_ = nullptr;
}

void PointStore::scan(Journals::value_type& journal) {
  auto& [path, offset] = journal;
  std::ifstream file(path, std::ios::binary);
  file.seekg(offset);
  for (std::string line; std::getline(file, line) && !file.eof(); offset += std::ssize(line) + 1)
    if (const auto key = parse_key(line)) places_[*key] = {&path, offset};
}

std::string PointStore::read(Fingerprint key) {
  const RecordLocation position = places_.at(key);
  if (position.journal != reading_) reader_ = std::ifstream(*position.journal, std::ios::binary);
  reading_ = position.journal;
  std::string line;
  std::getline(reader_.seekg(position.offset), line);
  if (parse_key(line) != key)
    throw InputError(std::format("{}: changed while the sweep ran; start the sweep again", position.journal->string()));
  return line.erase(0, 2 * number_width);
}

DirectoryLock::DirectoryLock(const fs::path& directory) : descriptor_(open_to_append(directory / "points" / "lock")) {
  // Some cluster file systems have no locks. A sweep is still right without one.
  if (lockf(descriptor_, F_TLOCK, 0) == 0 || (errno != EAGAIN && errno != EACCES)) return;
  close(descriptor_);
  throw InputError(std::format("{}: another sweep is running in this directory", directory.string()));
}

DirectoryLock::~DirectoryLock() { close(descriptor_); }

}  // namespace tilebench

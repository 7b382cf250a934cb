#pragma once

#include <map>
#include <string>
#include <vector>

namespace tilebench {

/// Assigns ids to names in order of first appearance.
class NameTable {
 public:
  int intern(std::string_view name) {
    if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
    names_.emplace_back(name);
    return numbers_[names_.back()] = size() - 1;
  }
  const std::vector<std::string>& get_names() const { return names_; }
  int size() const { return static_cast<int>(names_.size()); }

 private:
  std::map<std::string, int, std::less<>> numbers_;
  std::vector<std::string> names_;
};

}  // namespace tilebench

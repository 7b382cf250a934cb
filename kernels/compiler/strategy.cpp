#include "kernels/compiler/strategy.hpp"

#include <algorithm>

#include "models/base/text.hpp"

namespace tilebench {
namespace {

Settings parse_keys(std::string_view list, const std::string& origin) {
  Settings keys;
  for (const auto& item : split(list, ',')) {
    const auto pair = split(to_lowercase(item), '=');
    if (pair.size() != 2 || pair[0].empty() || pair[1].empty()) {
      throw InputError(std::format("{}: '{}' is not KEY=VALUE; a plan looks like m=4,k=2,n=8", origin, item));
    }
    if (keys.has(pair[0])) throw InputError(std::format("{}: {} is given twice", origin, pair[0]));
    keys.set(pair[0], {pair[1], origin});
  }
  return keys;
}

}  // namespace

Strategy::Strategy(std::string text) : text_(std::move(text)) {
  const auto equals = text_.find('=');
  const std::string head = to_lowercase(trim(text_.substr(0, equals)));
  if (head.empty()) throw InputError(std::format("strategy '{}' has no name", text_));
  if (equals == std::string::npos || head == "mapping" || head == "kernel") {
    name_ = head;
    if (equals != std::string::npos) file_ = text_.substr(equals + 1);
    return;
  }
  for (const auto& part : split(text_, '/')) {
    const auto colon = part.find(':');
    const bool labelled = colon != std::string::npos;
    const std::string label = labelled ? to_lowercase(trim(part.substr(0, colon))) : "";
    const std::string origin = std::format("strategy '{}'", text_);
    if (std::ranges::any_of(parts_, [&](const auto& earlier) { return earlier.first == label; }))
      throw InputError(std::format("{}: the plan of {} is given twice", origin, labelled ? label : "all passes"));
    parts_.emplace_back(label, parse_keys(labelled ? part.substr(colon + 1) : part, origin));
  }
}

Settings Strategy::get_fixed_keys(std::string_view label) const {
  Settings keys;
  for (const std::string_view scope : {std::string_view(), label.substr(0, label.find('.')), label}) {
    for (const auto& [part_label, part] : parts_) {
      if (part_label == scope) keys.override_with(part);
    }
  }
  return keys;
}

Strategy Strategy::select_labeled_keys(const std::vector<std::string>& step_labels) const {
  const Settings shared_keys = get_fixed_keys("");
  Strategy selected = *this;
  selected.parts_.clear();
  for (const std::string& label : step_labels) {
    Settings keys = get_fixed_keys(label);
    for (const auto& [key, setting] : shared_keys.get_entries()) {
      if (keys.get_string(key) == setting.text) keys.erase(key);
    }
    if (!keys.get_entries().empty()) selected.parts_.emplace_back(label, std::move(keys));
  }
  return selected.parts_.empty() ? Strategy("auto") : selected;
}

bool Strategy::has_key(std::string_view key) const {
  return std::ranges::any_of(parts_, [&](const auto& part) { return part.second.has(key); });
}

std::vector<std::string> Strategy::get_labels() const {
  std::vector<std::string> named;
  for (const auto& part : parts_) {
    if (!part.first.empty()) named.push_back(part.first);
  }
  return named;
}

std::optional<std::string> Strategy::get_split_dimensions() const {
  constexpr std::string_view prefix = "split-";
  if (!name_.starts_with(prefix)) return std::nullopt;
  return name_.substr(prefix.size());
}

std::string format_step_label(const Workload& workload, std::size_t step) {
  const auto& steps = workload.matmuls;
  const std::string& pass = steps.at(step).pass;
  if (std::ranges::count(steps, pass, &Matmul::pass) == 1) return pass;
  return std::format("{}.{}", pass, std::ranges::count(std::span(steps).first(step), pass, &Matmul::pass));
}

std::string format_plan(const std::vector<std::pair<std::string, std::string>>& steps) {
  if (steps.empty()) return "";
  if (std::ranges::all_of(steps, [&](const auto& step) { return step.second == steps[0].second; }))
    return steps[0].second;
  std::vector<std::string> parts;
  parts.reserve(steps.size());
  for (const auto& [label, keys] : steps) parts.push_back(std::format("{}:{}", label, keys));
  return join(parts, "/");
}

}  // namespace tilebench

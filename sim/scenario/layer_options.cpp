#include "sim/scenario/layer_options.hpp"

#include <algorithm>

#include "sim/scenario/op_table.hpp"

namespace tilebench {
namespace {

bool has_option(const std::vector<OptionInfo>& options, std::string_view key) {
  return std::ranges::contains(options, key, &OptionInfo::key);
}

void add_new(std::vector<OptionInfo>& options, const std::vector<OptionInfo>& more) {
  for (const OptionInfo& option : more) {
    if (!has_option(options, option.key)) options.push_back(option);
  }
}

}  // namespace

const std::vector<OptionInfo>& list_layer_options() {
  static const std::vector<OptionInfo> options = [] {
    std::vector<OptionInfo> all = list_common_options();
    // The default op is first, so that its help text is used for keys that several ops have.
    add_new(all, find_op_definition({}).options);
    for (const OpDefinition& op : get_op_definitions()) add_new(all, op.options);
    return all;
  }();
  return options;
}

bool is_layer_key(std::string_view key) { return has_option(list_layer_options(), key); }

bool is_key_applicable(std::string_view key, const Settings& settings) {
  return has_option(list_common_options(), key) || has_option(find_op_definition(settings).options, key);
}

Settings Scenario::merge_settings(const Settings& layer) const {
  Settings all = options;
  all.override_with(layer);
  all.override_with(command_line);
  Settings applying;
  for (const auto& [key, setting] : all.get_entries()) {
    if (is_key_applicable(key, all)) applying.set(key, setting);
  }
  return applying;
}

Layer Scenario::build_layer_at(std::size_t index, const Settings& settings) const {
  return imported_nodes.empty() ? build_layer(settings) : build_imported_layer(imported_nodes.at(index), settings);
}

void Scenario::require_keys_used() const {
  for (const Settings* shared : {&options, &command_line}) {
    for (const auto& entry : shared->get_entries()) {
      const std::string& key = entry.first;
      if (layers.empty() ||
          std::ranges::any_of(layers, [&](const Settings& layer) { return merge_settings(layer).has(key); }))
        continue;
      shared->reject(
          key, std::format("does not apply to the op {}", find_op_definition(merge_settings(layers.front())).name));
    }
  }
}

}  // namespace tilebench

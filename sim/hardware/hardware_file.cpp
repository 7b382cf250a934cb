#include "sim/hardware/hardware_file.hpp"

#include <algorithm>

#include "models/base/embedded.hpp"
#include "models/base/files.hpp"
#include "models/base/text.hpp"
#include "sim/hardware/toml_settings.hpp"

namespace tilebench {

std::span<const EmbeddedFile> get_preset_files();

namespace {
namespace fs = std::filesystem;

constexpr int max_bases = 16;
constexpr std::string_view energy_prefix = "energy.";

Hardware load(const std::string& name, const fs::path& directory, int depth);

Setting read_number_with_basis(const std::string& key, const toml::node& node) {
  const toml::table* table = node.as_table();
  Setting setting = read_setting(key, table != nullptr ? *table->get("value") : node);
  setting.basis = "assumed";
  if (table == nullptr) return setting;
  Settings fields;
  for (const auto& [field, value] : *table) fields.set(std::string(field.str()), read_setting(field.str(), value));
  fields.require_known("field", {"value", "basis", "source"});
  const std::vector<std::string> bases{"assumed", "published", "measured", "fitted"};
  setting.basis = bases[fields.get_choice("basis", bases)];
  setting.source = fields.get_string("source");
  return setting;
}

void assign(Hardware& hardware, const std::string& key, Setting setting) {
  if (!key.starts_with(energy_prefix)) {
    hardware.parameters.set(key, std::move(setting));
    return;
  }
  const std::string counter = key.substr(energy_prefix.size());
  hardware.energy.set(counter, std::move(setting));
  hardware.energy.get_double(counter, 0, 0, 1e12);
}

Hardware parse(std::string_view text, const std::string& file, int depth) {
  const toml::table root = parse_toml(text, file);
  Hardware hardware;
  if (const toml::node* base = root.get("base")) {
    if (depth == max_bases) reject(*base, "base: the files build on each other in a circle");
    try {
      const std::string base_name = read_setting("base", *base).text;
      hardware = load(base_name, fs::path(file).parent_path(), depth + 1);
      protect_file(fs::path(file).parent_path() / base_name);
    } catch (const InputError& error) {
      if (depth > 0) throw;
      reject(*base, error.what());
    }
  }
  hardware.name = fs::path(file).stem().string();
  for (const auto& [key, node] : list_leaves(root)) {
    if (key == "family") {
      hardware.family = to_lowercase(read_setting(key, *node).text);
    } else if (key == "description") {
      hardware.description = read_setting(key, *node).text;
    } else if (key != "base") {
      assign(hardware, key, read_number_with_basis(key, *node));
    }
  }
  if (hardware.family.empty())
    throw InputError(file + R"(:1: needs a family ("ipu" or "pulp"), or a base to start from)");
  return hardware;
}

Hardware load(const std::string& name, const fs::path& directory, int depth) {
  const auto presets = get_preset_files();
  const auto preset = std::ranges::find(presets, to_lowercase(name) + ".toml", &EmbeddedFile::name);
  if (preset != presets.end()) return parse(preset->contents, std::string(preset->name), depth);
  const fs::path path = directory / name;
  if (std::error_code ignored; !path.has_extension() && !fs::exists(path, ignored)) {
    throw InputError(format_unknown_name("hardware", name, list_preset_names()));
  }
  return parse(read_text_file(path), path.string(), depth);
}

}  // namespace

std::vector<std::string> list_preset_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : get_preset_files()) names.push_back(fs::path(file.name).stem().string());
  return names;
}

Hardware parse_hardware(std::string_view text, const std::string& file) { return parse(text, file, 0); }

void apply_overrides(Hardware& hardware, const Settings& overrides) {
  for (auto [key, setting] : overrides.get_entries()) {
    setting.basis = "assumed";
    assign(hardware, key, setting);
  }
}

Hardware load_hardware(const std::string& name_or_file, const Settings& overrides) {
  Hardware hardware = load(name_or_file, {}, 0);
  apply_overrides(hardware, overrides);
  return hardware;
}

}  // namespace tilebench

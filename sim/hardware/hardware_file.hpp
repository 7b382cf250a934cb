// Hardware files, and the presets that are built in.
#pragma once

#include "models/base/hardware.hpp"

namespace tilebench {

std::vector<std::string> list_preset_names();

/// A preset by name, or a TOML file, with `overrides` on top. The family's model checks the parameters later.
Hardware load_hardware(const std::string& name_or_file, const Settings& overrides = {});

/// A key that starts with "energy." is an energy; any other is a parameter.
void apply_overrides(Hardware& hardware, const Settings& overrides);

/// `file` is used in error messages, and a base is found relative to it.
Hardware parse_hardware(std::string_view text, const std::string& file);

}  // namespace tilebench

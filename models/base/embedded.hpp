#pragma once

#include <span>
#include <string_view>

namespace tilebench {

/// A file that the build put into the binary with tilebench_embed.
struct EmbeddedFile {
  std::string_view name;
  std::string_view contents;
};

}  // namespace tilebench

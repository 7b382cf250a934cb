#include "sim/output/result.hpp"

#include <array>

namespace tilebench {

std::string get_name(Status status) {
  constexpr std::array names{"pass", "fail", "unchecked", "infeasible", "host"};
  return names.at(static_cast<std::size_t>(status));
}

std::string get_tilebench_version() { return TILEBENCH_VERSION; }

}  // namespace tilebench

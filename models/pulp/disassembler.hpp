#pragma once

#include <cstdint>
#include <string>

namespace tilebench::pulp {

/// Returns text such as "addi a0, a0, 4". A compressed instruction is shown as its 32-bit expansion.
std::string disassemble(std::uint32_t word, std::uint32_t pc, bool zfinx);

}  // namespace tilebench::pulp

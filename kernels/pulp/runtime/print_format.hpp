// printf for simulated programs, done on the host: they need no C library, and spend no cycles on formatting.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace tilebench::pulp {

/// Reads a byte of the simulated memory, or throws.
using ReadByte = std::function<std::uint8_t(std::uint32_t address)>;

/// The text at `address`, up to its terminator or `limit` bytes.
std::string read_string(const ReadByte& read, std::uint32_t address, std::size_t limit = std::string::npos);

/// `arguments` is an RV32 va_list. A conversion that is unknown, or too wide, is a SimulationFault.
std::string print_format(std::string_view format, std::uint32_t arguments, const ReadByte& read);

}  // namespace tilebench::pulp

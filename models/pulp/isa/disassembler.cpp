#include "models/pulp/disassembler.hpp"

#include "models/pulp/isa/instruction.hpp"

namespace tilebench::pulp {
namespace {

constexpr std::array<std::string_view, 64> register_names{
    "zero", "ra",  "sp",  "gp",  "tp",  "t0",  "t1",   "t2",   "s0",  "s1",  "a0",   "a1",  "a2",
    "a3",   "a4",  "a5",  "a6",  "a7",  "s2",  "s3",   "s4",   "s5",  "s6",  "s7",   "s8",  "s9",
    "s10",  "s11", "t3",  "t4",  "t5",  "t6",  "ft0",  "ft1",  "ft2", "ft3", "ft4",  "ft5", "ft6",
    "ft7",  "fs0", "fs1", "fa0", "fa1", "fa2", "fa3",  "fa4",  "fa5", "fa6", "fa7",  "fs2", "fs3",
    "fs4",  "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11"};

std::string format_operand(char letter, Word value, bool zfinx) {
  constexpr std::array<std::string_view, 8> rounding_names{"rne", "rtz", "rdn", "rup", "rmm"};
  switch (letter) {
    case 'd':
    case 'a':
    case 's':
    case 'p':
    case 't':
    case 'r':
      return std::string(register_names[value]);
    case 'D':
    case 'A':
    case 'S':
    case 'T':
    case 'R':
      return std::string(register_names[value + (zfinx ? 0 : first_float_register)]);
    case 'b':
    case 'j':
    case 'w':
    case 'q':
    case 'c':
      return std::format("{:#x}", value);
    case 'u':
      return std::format("{:#x}", value >> 12);
    case 'k':
      return std::format("{}, {}", value >> 5, value & 31U);
    case 'm':
    case 'M':
      return std::string(rounding_names[value]);
    case 'f':
      return {};
    default:
      return std::to_string(static_cast<std::int32_t>(value));
  }
}

}  // namespace

std::string disassemble(std::uint32_t word, std::uint32_t pc, bool zfinx) {
  const auto decoded = decode(word, pc, zfinx);
  if (!decoded)
    return is_compressed(word) ? std::format(".half {:#06x}", word & 0xFFFFU) : std::format(".word {:#010x}", word);
  std::string text = decoded->row->name + ' ';
  for (const char letter : decoded->row->syntax) {
    if (const auto value = decode_operand(letter, decoded->word, pc))
      text += format_operand(letter, *value, zfinx);
    else
      text += letter == ',' ? ", " : std::string(1, letter);
  }
  return text.erase(text.find_last_not_of(", ") + 1);
}

}  // namespace tilebench::pulp

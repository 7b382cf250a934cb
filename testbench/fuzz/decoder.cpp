// Arbitrary words are disassembled, and then run as a program, which may trap or hang.
#include <cstring>

#include "harness.hpp"
#include "models/pulp/disassembler.hpp"
#include "models/pulp/machine.hpp"
#include "sim/hardware/hardware_file.hpp"

void read_input(std::string_view contents) {
  using namespace tilebench::pulp;
  if (contents.size() < 5) return;
  const bool zfinx = (contents[0] & 1) != 0;
  contents.remove_prefix(1);
  for (std::size_t at = 0; at + 4 <= contents.size(); at += 2) {
    std::uint32_t word = 0;
    std::memcpy(&word, &contents[at], sizeof word);
    disassemble(word, PULP_L2_BASE + static_cast<std::uint32_t>(at), zfinx);
  }

  static const tilebench::Hardware hardware =
      tilebench::load_hardware("pulp-gap9", {{"cores", "2"}, {"l2.size_bytes", "65536"}});
  ClusterConfig config = read_config(hardware);
  config.core.zfinx = zfinx;
  Machine machine(config);
  machine.load(
      {"input", PULP_L2_BASE, {{PULP_L2_BASE, static_cast<std::uint32_t>(contents.size()), std::string(contents)}}});
  try {
    machine.run({.cycle_limit = 2000});
  } catch (const ProgramFault&) {
    return;
  }
}

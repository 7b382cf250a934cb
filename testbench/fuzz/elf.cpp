#include "models/pulp/elf.hpp"
#include "harness.hpp"

void read_input(std::string_view contents) { tilebench::pulp::parse_elf(contents, "input.elf"); }

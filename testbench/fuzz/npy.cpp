#include "harness.hpp"
#include "sim/import/tensor_file.hpp"

void read_input(std::string_view contents) { tilebench::parse_npy(contents, "input.npy").to_doubles(); }

#include "harness.hpp"
#include "sim/sparse_files/sparse_file.hpp"

void read_input(std::string_view contents) { tilebench::parse_matrix_market(contents, "input.mtx"); }

// Describes an imported product by the keys that would build it, for results and replay commands.
#pragma once

#include "kernels/ir/graph.hpp"

namespace tilebench {

/// Both accept the products that models import to: a convolution, a batch matmul or a flattening FC layer.
std::string get_op_name(const Op& op);
std::map<std::string, std::string> format_node_keys(const Node& node);

}  // namespace tilebench

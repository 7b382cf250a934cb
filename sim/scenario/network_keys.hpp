// Keys common to network layers: shapes of any rank, sliding windows, and the list of activations.
#pragma once

#include "kernels/ops/shapes.hpp"
#include "sim/scenario/keys.hpp"

namespace tilebench {

/// Like select_shared_keys, with the network keys added.
std::vector<OptionInfo> select_network_keys(const std::vector<std::string>& names);

/// The key must be there.
Shape read_sizes(const Settings& settings, const std::string& key);
Index read_axis(const Settings& settings, const std::string& key, Index default_value);
/// One value for each of `count` dimensions, from a key that gives each or one for all.
std::vector<Index> read_each(const Settings& settings, const std::string& key, std::size_t count, Index default_value,
                             Index min);
/// From window, stride, dilation and padding. The positions are left to the op.
std::vector<SlidingAxis> read_sliding(const Settings& settings, const Shape& image, Index min_padding);

/// The graph of the product `op`, with the operands that the key "activations" names. An InputError from the lowering
/// is attributed to `shape_key`.
Graph build_product_graph(Op op, const Settings& settings, const std::string& shape_key);

/// Calls `work`, and prefixes any InputError that it throws with the source location of `key`.
template <class Work>
auto with_error_context(const Settings& settings, const std::string& key, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    settings.reject(key, error.what());
  }
}

}  // namespace tilebench

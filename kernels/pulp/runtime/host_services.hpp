// The host side of the runtime: printf, failed assertions and the heaps.
#pragma once

#include <map>

#include "models/pulp/machine.hpp"

namespace tilebench::pulp {

/// [begin, end)
struct AddressRange {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  std::uint32_t size() const { return end - begin; }
  bool holds(std::uint32_t address, std::uint32_t bytes = 1) const {
    return address >= begin && address < end && bytes <= end - address;
  }
};

/// The parts of a program that was linked with the runtime.
struct RuntimeLayout {
  AddressRange stacks;
  AddressRange l1_heap;
  AddressRange l2_heap;
  AddressRange user_code;  ///< All code except the runtime and the C library.
};

/// Nothing for a program without the runtime. Throws InputError if the stacks do not fit in L1.
std::optional<RuntimeLayout> read_runtime_layout(const Image& image, const ClusterConfig& cluster);

/// Serves one run: give RunOptions::host_call a std::ref to it. A call that fails throws SimulationFault.
class HostServices {
 public:
  using Print = std::function<void(std::string_view)>;

  HostServices(Machine& machine, AddressRange l1_heap, AddressRange l2_heap, Print print = {});

  void operator()(int core, std::uint32_t call_address);
  /// True if the range is inside one block that the program has allocated.
  bool is_allocated(std::uint32_t address, std::uint32_t bytes) const;

 private:
  std::uint32_t serve(std::uint32_t service, std::span<const std::uint32_t, 4> arguments);
  std::string format_message(std::uint32_t format, std::uint32_t arguments) const;
  std::uint32_t allocate(AddressRange heap, std::uint32_t bytes);
  std::uint32_t get_block_size(std::uint32_t address) const;

  Machine& machine_;
  AddressRange l1_heap_;
  AddressRange l2_heap_;
  Print print_;
  std::map<std::uint32_t, std::uint32_t> blocks_;  ///< Bytes by address.
};

}  // namespace tilebench::pulp

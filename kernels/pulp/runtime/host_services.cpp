#include "kernels/pulp/runtime/host_services.hpp"

#include <algorithm>

#include "kernels/pulp/runtime/device/host_calls.h"
#include "kernels/pulp/runtime/print_format.hpp"

namespace tilebench::pulp {
namespace {

constexpr Index block_alignment = 16;

}  // namespace

std::optional<RuntimeLayout> read_runtime_layout(const Image& image, const ClusterConfig& cluster) {
  if (!std::ranges::contains(image.symbols, "__stacks_start", &Symbol::name)) return std::nullopt;
  const std::uint32_t stacks = image.get_symbol("__stacks_start").address;
  const Index stack_bytes = Index{image.get_symbol("__stack_bytes").address} * cluster.cores;
  const Index data_bytes = Index{stacks} - PULP_L1_BASE;
  if (data_bytes + stack_bytes > cluster.l1.size_bytes)
    throw InputError(std::format("{}: {} bytes of L1 data and {} of stacks do not fit in l1.size_bytes = {}",
                                 image.name, data_bytes, stack_bytes, cluster.l1.size_bytes));
  const auto stacks_end = static_cast<std::uint32_t>(stacks + stack_bytes);
  return RuntimeLayout{
      {stacks, stacks_end},
      {stacks_end, static_cast<std::uint32_t>(PULP_L1_BASE + cluster.l1.size_bytes)},
      {image.get_symbol("__l2_heap_start").address, static_cast<std::uint32_t>(PULP_L2_BASE + cluster.l2.size_bytes)},
      {image.get_symbol("__user_code_start").address, image.get_symbol("__user_code_end").address}};
}

HostServices::HostServices(Machine& machine, AddressRange l1_heap, AddressRange l2_heap, Print print)
    : machine_(machine), l1_heap_(l1_heap), l2_heap_(l2_heap), print_(std::move(print)) {}

void HostServices::operator()(int /*core*/, std::uint32_t call_address) {
  try {
    const auto call = machine_.peek<HostCall>(call_address);
    machine_.poke(call_address + offsetof(HostCall, result), serve(call.service, call.arguments));
  } catch (const InputError& bad_address) {
    throw SimulationFault(std::format("a library function was given a bad pointer: {}", bad_address.what()));
  }
}

std::uint32_t HostServices::serve(std::uint32_t service, std::span<const std::uint32_t, 4> arguments) {
  switch (service) {
    case HOST_PRINT: {
      const std::string text = format_message(arguments[0], arguments[1]);
      if (print_) print_(text);
      return static_cast<std::uint32_t>(text.size());
    }
    case HOST_FORMAT: {
      const std::string text = format_message(arguments[0], arguments[1]);
      if (arguments[3] > 0) {
        const std::string kept = text.substr(0, arguments[3] - 1) + '\0';
        machine_.write(arguments[2], std::as_bytes(std::span(kept)));
      }
      return static_cast<std::uint32_t>(text.size());
    }
    case HOST_FAIL:
      throw SimulationFault(format_message(arguments[0], arguments[1]));
    case HOST_ALLOCATE:
      return allocate(arguments[0] != 0 ? l1_heap_ : l2_heap_, std::max(arguments[1], 1U));
    case HOST_FREE:
      get_block_size(arguments[0]);
      blocks_.erase(arguments[0]);
      return 0;
    case HOST_SIZE_OF:
      return get_block_size(arguments[0]);
    default:
      throw SimulationFault(std::format("there is no host service {}", service));
  }
}

std::string HostServices::format_message(std::uint32_t format, std::uint32_t arguments) const {
  const ReadByte read = [this](std::uint32_t address) { return machine_.peek<std::uint8_t>(address); };
  return print_format(read_string(read, format), arguments, read);
}

std::uint32_t HostServices::allocate(AddressRange heap, std::uint32_t bytes) {
  Index address = round_up(heap.begin, block_alignment);
  for (auto block = blocks_.lower_bound(heap.begin); block != blocks_.end() && block->first < address + bytes; ++block)
    address = round_up(Index{block->first} + block->second, block_alignment);
  if (address + bytes > heap.end) return 0;
  return blocks_.emplace(address, bytes).first->first;
}

std::uint32_t HostServices::get_block_size(std::uint32_t address) const {
  const auto block = blocks_.find(address);
  if (block == blocks_.end())
    throw SimulationFault(std::format("{:#x} is freed, but it is not an allocated block", address));
  return block->second;
}

bool HostServices::is_allocated(std::uint32_t address, std::uint32_t bytes) const {
  const auto next = blocks_.upper_bound(address);
  if (next == blocks_.begin()) return false;
  const auto [begin, size] = *std::prev(next);
  return AddressRange{begin, begin + size}.holds(address, bytes);
}

}  // namespace tilebench::pulp

// Helpers for TLM-2.0 generic payloads.
#pragma once

#include <cstdint>
#include <span>
#include <tlm>

namespace tilebench {

/// Initializes `payload` as a read or write of `bytes` at `address`, without byte enables or streaming.
void prepare(tlm::tlm_generic_payload& payload, tlm::tlm_command command, std::uint64_t address,
             std::span<std::byte> bytes);

/// Serves a read or write from `memory`, which starts at the address `base`, and sets the response status.
/// Returns the number of bytes transferred.
unsigned serve_from_memory(tlm::tlm_generic_payload& payload, std::uint64_t base, std::span<std::byte> memory);

}  // namespace tilebench

#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <cstdlib>
#include <memory>
#include <span>

namespace tilebench {

/// A RAM at address 0, initially zero. Timed: one latency for each transaction. Left out: bandwidth and contention.
class Memory : public sc_core::sc_module {
 public:
  tlm_utils::simple_target_socket<Memory> socket{"socket"};

  Memory(const sc_core::sc_module_name& name, std::size_t size_bytes, const sc_core::sc_time& latency);

  /// Direct access, which takes no simulated time.
  std::span<std::byte> get_bytes() const { return {storage_.get(), size_bytes_}; }

 private:
  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  unsigned transport_debug(tlm::tlm_generic_payload& payload);

  std::size_t size_bytes_;
  sc_core::sc_time latency_;
  std::unique_ptr<std::byte, decltype(&std::free)> storage_;
};

}  // namespace tilebench

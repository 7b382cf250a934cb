#include "models/platform/memory.hpp"

#include "models/platform/payload.hpp"

namespace tilebench {

Memory::Memory(const sc_core::sc_module_name& name, std::size_t size_bytes, const sc_core::sc_time& latency)
    : sc_module(name),
      size_bytes_(size_bytes),
      latency_(latency),
      // With calloc, the host commits the pages of a large memory only when they are used.
      storage_(static_cast<std::byte*>(std::calloc(size_bytes, 1)), std::free) {
  if (!storage_) throw std::bad_alloc();
  socket.register_b_transport(this, &Memory::transport);
  socket.register_transport_dbg(this, &Memory::transport_debug);
}

void Memory::transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  transport_debug(payload);
  delay += latency_;
}

unsigned Memory::transport_debug(tlm::tlm_generic_payload& payload) {
  return serve_from_memory(payload, 0, get_bytes());
}

}  // namespace tilebench

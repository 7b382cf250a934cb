#include "models/platform/router.hpp"

#include <format>
#include <stdexcept>

namespace tilebench {

Router::Router(const sc_core::sc_module_name& name) : sc_module(name) {
  target_socket.register_b_transport(this, &Router::transport);
  target_socket.register_transport_dbg(this, &Router::transport_debug);
}

void Router::add_route(const AddressRoute& route) {
  for (const AddressRoute& other : routes_) {
    if (route.base - other.base < other.size || other.base - route.base < route.size)
      throw std::invalid_argument(
          std::format("{}: the range at {:#x} overlaps the range at {:#x}", name(), route.base, other.base));
  }
  routes_.push_back(route);
}

template <class Forward>
void Router::forward_payload(tlm::tlm_generic_payload& payload, const Forward& forward) {
  const std::uint64_t address = payload.get_address();
  for (int index = 0; index < std::ssize(routes_); ++index) {
    const AddressRoute& route = routes_[index];
    if (address - route.base >= route.size) continue;
    payload.set_address(address - route.base + route.target_base);
    forward(*initiator_socket_[index]);
    payload.set_address(address);
    return;
  }
  payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
}

void Router::transport(int /*initiator*/, tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  forward_payload(payload, [&](auto& target) { target.b_transport(payload, delay); });
}

unsigned Router::transport_debug(int /*initiator*/, tlm::tlm_generic_payload& payload) {
  unsigned byte_count = 0;
  forward_payload(payload, [&](auto& target) { byte_count = target.transport_dbg(payload); });
  return byte_count;
}

}  // namespace tilebench

#pragma once

#include <tlm_utils/multi_passthrough_initiator_socket.h>
#include <tlm_utils/multi_passthrough_target_socket.h>

#include <cstdint>
#include <vector>

namespace tilebench {

/// An address decoder between any number of initiators and targets. It adds no latency and has no contention.
/// A transaction that starts at an unmapped address gets TLM_ADDRESS_ERROR_RESPONSE.
class Router : public sc_core::sc_module {
 public:
  /// Any number of initiators may bind to this socket.
  tlm_utils::multi_passthrough_target_socket_optional<Router> target_socket{"target_socket"};

  explicit Router(const sc_core::sc_module_name& name);

  /// Binds `target` and forwards [base, base + size) to it, with `base` translated to `target_base`.
  /// Throws std::invalid_argument if the range overlaps one that is mapped already.
  template <class TargetSocket>
  void map_range(std::uint64_t base, std::uint64_t size, TargetSocket& target, std::uint64_t target_base = 0) {
    add_route({base, size, target_base});
    initiator_socket_.bind(target);
  }

 private:
  struct AddressRoute {
    std::uint64_t base;
    std::uint64_t size;
    std::uint64_t target_base;
  };

  void add_route(const AddressRoute& route);
  template <class Forward>
  void forward_payload(tlm::tlm_generic_payload& payload, const Forward& forward);
  void transport(int initiator, tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  unsigned transport_debug(int initiator, tlm::tlm_generic_payload& payload);

  tlm_utils::multi_passthrough_initiator_socket_optional<Router> initiator_socket_{"initiator_socket"};
  std::vector<AddressRoute> routes_;  ///< In the order in which the targets are bound.
};

}  // namespace tilebench

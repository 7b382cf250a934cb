#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <functional>
#include <span>

namespace tilebench {

/// A write-only register that passes the written bytes to a host function, in zero simulated time.
class Mailbox : public sc_core::sc_module {
 public:
  tlm_utils::simple_target_socket<Mailbox> socket{"socket"};
  /// If empty, writes are discarded.
  std::function<void(std::span<const std::byte>)> on_write;

  explicit Mailbox(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_b_transport(this, &Mailbox::transport);
  }

 private:
  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& /*delay*/) {
    if (payload.is_write() && on_write)
      on_write(std::as_bytes(std::span(payload.get_data_ptr(), payload.get_data_length())));
    payload.set_response_status(payload.is_write() ? tlm::TLM_OK_RESPONSE : tlm::TLM_COMMAND_ERROR_RESPONSE);
  }
};

}  // namespace tilebench

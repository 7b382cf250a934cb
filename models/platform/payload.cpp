#include "models/platform/payload.hpp"

#include <algorithm>

namespace tilebench {

unsigned serve_from_memory(tlm::tlm_generic_payload& payload, std::uint64_t base, std::span<std::byte> memory) {
  const std::uint64_t offset = payload.get_address() - base;
  const unsigned size = payload.get_data_length();
  const auto fail = [&](tlm::tlm_response_status status) {
    payload.set_response_status(status);
    return 0U;
  };
  if (offset > memory.size() || size > memory.size() - offset) return fail(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  if (payload.get_byte_enable_ptr() != nullptr) return fail(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
  if (payload.get_streaming_width() != 0 && payload.get_streaming_width() < size)
    return fail(tlm::TLM_BURST_ERROR_RESPONSE);
  auto* const data = reinterpret_cast<std::byte*>(payload.get_data_ptr());
  if (payload.is_read()) std::copy_n(memory.data() + offset, size, data);
  if (payload.is_write()) std::copy_n(data, size, memory.data() + offset);
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  return size;
}

void prepare(tlm::tlm_generic_payload& payload, tlm::tlm_command command, std::uint64_t address,
             std::span<std::byte> bytes) {
  payload.set_command(command);
  payload.set_address(address);
  payload.set_data_ptr(reinterpret_cast<unsigned char*>(bytes.data()));
  payload.set_data_length(static_cast<unsigned>(bytes.size()));
  payload.set_streaming_width(static_cast<unsigned>(bytes.size()));
  payload.set_dmi_allowed(false);
  payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
}

}  // namespace tilebench

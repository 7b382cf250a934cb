// The interface of an accelerator (PULP's HWPE): registers, request/grant ports on L1, and an event.
#pragma once

#include <array>
#include <cstdint>

#include "models/pulp/config.hpp"

namespace tilebench::pulp {

/// Bit i of a mask is port i. Each port wins or loses its bank by itself, in the cycle of the request.
struct AcceleratorPorts {
  std::uint32_t requests = 0;
  std::uint32_t writes = 0;                               ///< Bit i is set if request i is a write.
  std::array<std::uint32_t, max_engine_ports> address{};  ///< A byte address in L1; its low two bits are ignored.
  std::array<std::uint32_t, max_engine_ports> write_data{};
  std::array<std::uint8_t, max_engine_ports> byte_enables{};  ///< Valid for writes only.

  // Set by the cluster.
  std::uint32_t grants = 0;
  std::array<std::uint32_t, max_engine_ports> read_data{};
};

/// In a cycle the cluster does the cores' register accesses, of which at most one is a write; serves the ports; and
/// calls tick(). It skips cycles only while idle() holds and no register is written. Any call may throw.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  /// Called before each run. The ports then start with no request.
  virtual void reset() = 0;
  /// `offset` is a multiple of 4 below PULP_ENGINE_BYTES.
  virtual std::uint32_t read(std::uint32_t offset) = 0;
  virtual void write(std::uint32_t offset, std::uint32_t value) = 0;
  /// The clock edge that ends a cycle: takes its grants and read data, and leaves the next cycle's requests in
  /// `ports`, which keep their values between calls. True raises PULP_EVENT_ENGINE.
  virtual bool tick(AcceleratorPorts& ports) = 0;
  virtual bool idle() const = 0;
};

}  // namespace tilebench::pulp

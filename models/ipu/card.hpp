#pragma once

#include "models/ipu/chip.hpp"
#include "models/platform/mailbox.hpp"
#include "models/platform/router.hpp"

namespace tilebench::ipu {

/// An IPU for Platform::add_chip: the chip, and the mailbox through which it requests host transfers.
class Card : public sc_core::sc_module {
 public:
  Chip chip;
  Mailbox host{"host"};

  /// Maps the tiles' SRAM into `system_router` at `base`.
  Card(const sc_core::sc_module_name& name, Router& system_router, std::uint64_t base, const Config& config)
      : sc_module(name), chip("ipu", config) {
    chip.host_socket.bind(host.socket);
    system_router.map_range(base, config.tiles * Chip::tile_stride, chip.sram_socket);
  }
};

}  // namespace tilebench::ipu

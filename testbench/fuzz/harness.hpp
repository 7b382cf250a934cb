// A reader may refuse its input with a message. Any other exception, crash, hang or large allocation is a finding.
#pragma once

#include <cstdint>
#include <string_view>

#include "models/base/errors.hpp"

/// Each harness defines this.
void read_input(std::string_view contents);

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    read_input({reinterpret_cast<const char*>(data), size});
  } catch (const tilebench::InputError&) {
    return 0;
  } catch (const tilebench::Infeasible&) {
    return 0;
  }
  return 0;
}

// The reference result of a job. It uses the C library's fma and rounding, and no arithmetic code of either engine.
#pragma once

#include "testbench/rtl/memory.hpp"

namespace tilebench::engine {

/// The arithmetic corner cases that a job reached.
struct ArithmeticEvents {
  bool subnormal_operand = false, subnormal_addend = false, infinity = false, invalid = false, nan_operand = false;
  bool tie = false, cancellation = false, negative_zero = false;
  bool store_tie = false, store_subnormal = false, store_overflow = false;
  bool int8_minimum = false, int32_wrap = false;
};

struct Expectation {
  std::vector<std::uint32_t> c;  ///< Row-major codes.
  ArithmeticEvents events;
};

/// Also writes c to `memory`.
Expectation run_reference(const EngineJob& job, BenchMemory& memory);

float decode_half(std::uint32_t code);

}  // namespace tilebench::engine

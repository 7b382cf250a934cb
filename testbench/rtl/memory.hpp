#pragma once

#include <cstring>
#include <vector>

#include "models/engine/job.hpp"

namespace tilebench::engine {

/// The part of L1 that a case uses.
struct BenchMemory {
  static constexpr std::uint32_t base = 0x1000FF00;  ///< Near a 64 KiB boundary, so that addresses carry.

  std::uint32_t get(std::uint32_t address, int size) const {
    std::uint32_t value = 0;
    std::memcpy(&value, &bytes[address - base], size);
    return value;
  }
  void put(std::uint32_t address, int size, std::uint32_t value) { std::memcpy(&bytes[address - base], &value, size); }

  std::vector<std::uint8_t> bytes;
};

/// One of a job's matrices, by its rows and columns in the product.
struct JobPlacement {
  Matrix matrix;
  std::uint32_t rows, columns;
  int size;
  bool transposed = false;

  std::uint32_t get_address(std::uint32_t row, std::uint32_t column) const {
    return matrix.address + (transposed ? column * matrix.stride + row * size : row * matrix.stride + column * size);
  }
  std::uint32_t end() const { return get_address(rows - 1, columns - 1) + size; }
};

inline JobPlacement get_a(const EngineJob& job) {
  return {job.a, job.m, job.k, job.get_operand_bytes(), job.has(ENGINE_TRANSPOSE_A)};
}
inline JobPlacement get_b(const EngineJob& job) {
  return {job.b, job.k, job.n, job.get_operand_bytes(), job.has(ENGINE_TRANSPOSE_B)};
}
inline JobPlacement get_c(const EngineJob& job) { return {job.c, job.m, job.n, job.get_c_bytes()}; }
inline JobPlacement get_d(const EngineJob& job) { return {job.d, job.m, job.n, job.get_d_bytes()}; }

}  // namespace tilebench::engine

// The matmul engine's registers, for C drivers and C++ alike. docs/reference/engine.md has the whole contract.
#pragma once

/// Byte offsets of the 32-bit registers.
enum EngineRegister {
  ENGINE_TRIGGER = 0x00,   ///< Write: queues the job in the registers below.
  ENGINE_PENDING = 0x04,   ///< Read: jobs queued or running. At 2, every write is ignored.
  ENGINE_FINISHED = 0x08,  ///< Read: jobs finished since reset.
  ENGINE_GEOMETRY = 0x0C,  ///< Read: rows | cols << 8 | ports << 16.

  // One job, c[m,n] = a[m,k] b[k,n] + d[m,n]. These are write-only and keep their values after a trigger.
  // Addresses and strides are in bytes, and multiples of the element's size. A stride leads from one stored row to
  // the next. Strides and sizes have 24 bits.
  ENGINE_A = 0x40,
  ENGINE_B = 0x44,
  ENGINE_C = 0x48,
  ENGINE_D = 0x4C,  ///< May be c itself, with the same stride and type.
  ENGINE_A_STRIDE = 0x50,
  ENGINE_B_STRIDE = 0x54,
  ENGINE_C_STRIDE = 0x58,
  ENGINE_D_STRIDE = 0x5C,  ///< 0 adds one row, a bias, to every row.
  ENGINE_M = 0x60,
  ENGINE_K = 0x64,
  ENGINE_N = 0x68,
  ENGINE_FLAGS = 0x6C,
};

enum EngineFlag {
  ENGINE_FP16 = 1 << 0,         ///< a and b are fp16, summed in fp32. Otherwise they are int8, and c and d int32.
  ENGINE_TRANSPOSE_A = 1 << 1,  ///< a is stored as [k,m].
  ENGINE_TRANSPOSE_B = 1 << 2,  ///< b is stored as [n,k].
  ENGINE_ACCUMULATE = 1 << 3,   ///< Sums start from d, not from zero.
  ENGINE_WIDE_C = 1 << 4,       ///< With ENGINE_FP16: c is fp32, not fp16. This keeps partial sums between jobs.
  ENGINE_WIDE_D = 1 << 5,       ///< Only with ENGINE_FP16: d is fp32 instead of fp16.
};

enum { ENGINE_MAX_PENDING = 2 };

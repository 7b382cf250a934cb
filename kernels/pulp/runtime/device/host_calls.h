/* What the runtime asks of the simulator. It stores the address of a HostCall to PULP_HOST_CALL. For C and C++. */
#pragma once

#include <stdint.h>

enum HostService {
  HOST_PRINT,    /* format, va_list: gives the length */
  HOST_FORMAT,   /* format, va_list, buffer, its size: gives the whole length */
  HOST_FAIL,     /* format, va_list: a trap with this cause */
  HOST_ALLOCATE, /* whether in L1, bytes: gives the address or 0 */
  HOST_FREE,     /* address */
  HOST_SIZE_OF,  /* address: gives the block's bytes */
};

struct HostCall {
  uint32_t service;
  uint32_t arguments[4];
  uint32_t result;
};

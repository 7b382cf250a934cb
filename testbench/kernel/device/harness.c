/* Every core enters the user's kernel and then ends. A barrier here would hide one that is missing there. */
#include "pmsis.h"

void matmul(const float* a, const float* b, float* c, int m, int k, int n);

/* The checker fills these in: the addresses of a, b and c, then m, k and n. */
PI_L1 volatile int __matmul_arguments[6];

void cluster_main(void) {
  volatile int* const given = __matmul_arguments;
  matmul((const float*)given[0], (const float*)given[1], (float*)given[2], given[3], given[4], given[5]);
}

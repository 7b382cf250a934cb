// Calls a user's kernel, which takes dense row-major matrices. It cannot accumulate into c, so the addend is added
// afterwards.
#include "tiler.h"

void matmul(const float* a, const float* b, float* c, int m, int k, int n);

static void add_product(const Step* step, const Tile* tile, const Strided* start, uint32_t group) {
  const Strided* c = &tile->operand[STREAM_C];
  const uint32_t n = tile->extent[AXIS_N];
  const uint32_t count = tile->extent[AXIS_M] * n;
  const uint32_t each = (count + step->cores - 1) / step->cores;
  const float* product = (const float*)step->kernel.product;
  float* out = (float*)(c->address + group * c->stride[AXIS_G]);
  uint32_t at = each * pi_core_id();
  const uint32_t end = at + each < count ? at + each : count;
  for (uint32_t row = at / n; at < end; row++) {
    const uint32_t subtile[AXES] = {group, row, at - row * n, 0};
    const uint32_t row_end = (row + 1) * n < end ? (row + 1) * n : end;
    for (Address from = compute_address(start, subtile); at < row_end; at++, from += start->stride[AXIS_N]) {
      out[at] = *(const float*)from + product[at];
    }
  }
}

void compute_tile(const Step* step, const Tile* tile) {
  const Strided* start = &tile->operand[is_first_k(tile) ? STREAM_ADDEND : STREAM_C];
  for (uint32_t group = 0; group < tile->extent[AXIS_G]; group++) {
    const uint32_t subtile[AXES] = {group, 0, 0, 0};
    mark(ACTIVITY_COMPUTE);
    matmul((const float*)compute_address(&tile->operand[STREAM_A], subtile),
           (const float*)compute_address(&tile->operand[STREAM_B], subtile),
           (float*)(start->address ? step->kernel.product : compute_address(&tile->operand[STREAM_C], subtile)),
           tile->extent[AXIS_M], tile->extent[AXIS_K], tile->extent[AXIS_N]);
    mark(ACTIVITY_IDLE);
    pi_cl_team_barrier();
    if (start->address) {
      mark(ACTIVITY_REDUCE);
      add_product(step, tile, start, group);
      pi_cl_team_barrier();
    }
  }
}

// The cores' own copies: transposing or aligning a tile, gathering patches, and scattering results.
#include "loops.h"
#include "tiler.h"

static void copy_share(const Stream* stream, const Strided* from, const Strided* dense, const Share* share) {
  const uint8_t* axis = stream->moved.axis;
  Address source = compute_address(from, share->begin);
  Address target = compute_address(dense, share->begin);
  const bool by_words = stream->move == MOVE_WORDS;
  const uint32_t columns = by_words ? (share->count[axis[0]] * stream->element_bytes + 3) / 4 : share->count[axis[0]];
  for (uint32_t planes = share->count[axis[2]]; planes > 0; planes--) {
    (by_words ? copy_words : copy_inputs)(target, dense->stride[axis[1]], source, from->stride[axis[1]],
                                          by_words ? 4 : from->stride[axis[0]], share->count[axis[1]], columns);
    source += from->stride[axis[2]];
    target += dense->stride[axis[2]];
  }
}

static IndexEntry compute_index_entry(uint32_t index, const StridedDim* digit, uint32_t digits) {
  IndexEntry entry = {0, 0};
  for (; digits > 0; digits--, digit++) {
    uint32_t rest = quotient(index, digit->reciprocal);
    rest -= rest * digit->size > index;
    const uint32_t value = index - rest * digit->size;
    entry.coordinates += value * digit->coordinates;
    entry.offset += value * digit->stride;
    index = rest;
  }
  return entry;
}

// The cores jointly fill an index table for each of the three axes, with entries assigned round-robin.
static void fill_tables(const Step* step, const Stream* stream, const Tile* tile, uint32_t stale_axes,
                        const IndexEntry* tables[3]) {
  const StridedDim* digit = (const StridedDim*)stream->indexed.digits;
  IndexEntry* table = (IndexEntry*)stream->indexed.index_table;
  uint32_t entry = pi_core_id();
  for (int level = 0; level < 3; level++) {
    const uint32_t axis = stream->indexed.axis[level];
    const uint32_t digits = stream->indexed.digit_count[level];
    const uint32_t count = tile->extent[axis];
    if (stale_axes >> axis & 1) {
      for (; entry < count; entry += step->cores)
        table[entry] = compute_index_entry(tile->origin[axis] + entry, digit, digits);
      entry -= count;
    }
    tables[level] = table;
    table += step->tile[axis];
    digit += digits;
  }
  pi_cl_team_barrier();
}

static void move_indexed(const Stream* stream, int index, const IndexEntry* tables[3], const Strided* dense,
                         const Share* share) {
  const Indexed* indexed = &stream->indexed;
  const uint8_t* axis = indexed->axis;
  void (*const move)(const Patch*) = index == STREAM_C        ? scatter_outputs
                                     : index == STREAM_ADDEND ? gather_outputs
                                     : indexed->period        ? gather_periodic_inputs
                                     : indexed->guards        ? gather_padded_inputs
                                                              : gather_inputs;
  Patch patch;
  patch.dense = compute_address(dense, share->begin);
  patch.dense_row = dense->stride[axis[1]];
  patch.rows = tables[1] + share->begin[axis[1]];
  patch.row_count = share->count[axis[1]];
  patch.columns = tables[0] + share->begin[axis[0]];
  patch.column_count = share->count[axis[0]];
  patch.dense_column = dense->stride[axis[0]];
  patch.guards = indexed->guards;
  patch.period = indexed->period;
  const IndexEntry* plane = tables[2] + share->begin[axis[2]];
  for (uint32_t planes = share->count[axis[2]]; planes > 0; planes--, plane++) {
    patch.base = indexed->address + plane->offset;
    patch.low = indexed->low + plane->coordinates;
    patch.high = indexed->high + plane->coordinates;
    move(&patch);
    patch.dense += dense->stride[axis[2]];
  }
}

void move_tile(const Step* step, const Tile* tile, int index) {
  const Stream* stream = &step->streams[index];
  const IndexEntry* tables[3];
  Share share;
  mark(stream->activity);
  // c is moved after its last tile along k, when the change mask of its first tile is no longer available.
  if (stream->move == MOVE_INDEXED) fill_tables(step, stream, tile, index == STREAM_C ? ~0u : tile->changed, tables);
  if (!find_share(&stream->movers, tile->extent, &share)) return;
  if (!share.count[AXIS_G] || !share.count[AXIS_M] || !share.count[AXIS_N] || !share.count[AXIS_K]) return;
  if (stream->move == MOVE_INDEXED) {
    move_indexed(stream, index, tables, &tile->operand[index], &share);
  } else {
    copy_share(stream, &tile->staged[index], &tile->operand[index], &share);
  }
}

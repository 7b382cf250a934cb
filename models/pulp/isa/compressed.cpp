// The C extension, as the 32-bit instructions that it abbreviates.
#include "models/pulp/isa/instruction.hpp"

namespace tilebench::pulp {
namespace {

constexpr Word reserved = 0;
constexpr Word ra = 1;
constexpr Word sp = 2;

constexpr Word encode_i_type(Word opcode, Word funct3, Word rd, Word rs1, Word immediate) {
  return make_encoding(opcode, funct3) | rd << 7 | rs1 << 15 | immediate << 20;
}
constexpr Word encode_r_type(Word funct3, Word funct7, Word rd, Word rs1, Word rs2) {
  return make_encoding(0x33, funct3, funct7, rs2) | rd << 7 | rs1 << 15;
}
constexpr Word store_word(Word opcode, Word source, Word base, Word offset) {
  return make_encoding(opcode, 2, offset >> 5, source) | base << 15 | extract_bits(offset, 4, 0) << 7;
}

/// Bits high:low of the instruction, moved to start at bit `to`.
constexpr Word move(Word half, int high, int low, int to) { return extract_bits(half, high, low) << to; }
constexpr Word decode_small_immediate(Word half) {
  return sign_extend(move(half, 12, 12, 5) | extract_bits(half, 6, 2), 6);
}

Word expand_jump_and_link(Word half, Word rd) {
  const Word offset =
      sign_extend(move(half, 12, 12, 11) | move(half, 11, 11, 4) | move(half, 10, 9, 8) | move(half, 8, 8, 10) |
                      move(half, 7, 7, 6) | move(half, 6, 6, 7) | move(half, 5, 3, 1) | move(half, 2, 2, 5),
                  12);
  return 0x6FU | rd << 7 | move(offset, 19, 12, 12) | move(offset, 11, 11, 20) | move(offset, 10, 1, 21) |
         move(offset, 20, 20, 31);
}

Word expand_branch_on_zero(Word half, Word funct3) {
  const Word offset = sign_extend(
      move(half, 12, 12, 8) | move(half, 11, 10, 3) | move(half, 6, 5, 6) | move(half, 4, 3, 1) | move(half, 2, 2, 5),
      9);
  return make_encoding(0x63, funct3) | (8 + extract_bits(half, 9, 7)) << 15 | move(offset, 11, 11, 7) |
         move(offset, 4, 1, 8) | move(offset, 10, 5, 25) | move(offset, 12, 12, 31);
}

Word expand_quadrant_0(Word half) {
  const Word data = 8 + extract_bits(half, 4, 2);
  const Word base = 8 + extract_bits(half, 9, 7);
  const Word offset = move(half, 12, 10, 3) | move(half, 6, 6, 2) | move(half, 5, 5, 6);
  const Word stack_offset = move(half, 12, 11, 4) | move(half, 10, 7, 6) | move(half, 6, 6, 2) | move(half, 5, 5, 3);
  switch (extract_bits(half, 15, 13)) {
    case 0:
      return stack_offset == 0 ? reserved : encode_i_type(0x13, 0, data, sp, stack_offset);
    case 2:
      return encode_i_type(0x03, 2, data, base, offset);
    case 3:
      return encode_i_type(0x07, 2, data, base, offset);
    case 6:
      return store_word(0x23, data, base, offset);
    case 7:
      return store_word(0x27, data, base, offset);
    default:
      return reserved;
  }
}

Word expand_arithmetic(Word half) {
  const Word rd = 8 + extract_bits(half, 9, 7);
  const Word kind = extract_bits(half, 11, 10);
  if (kind == 2) return encode_i_type(0x13, 7, rd, rd, decode_small_immediate(half));
  if (extract_bits(half, 12, 12) != 0) return reserved;
  if (kind != 3) return encode_i_type(0x13, 5, rd, rd, kind << 10 | extract_bits(half, 6, 2));
  constexpr std::array<Word, 4> sub_xor_or_and{0, 4, 6, 7};
  return encode_r_type(sub_xor_or_and[extract_bits(half, 6, 5)], extract_bits(half, 6, 5) == 0 ? 0x20 : 0, rd, rd,
                       8 + extract_bits(half, 4, 2));
}

Word expand_quadrant_1(Word half) {
  const Word rd = extract_bits(half, 11, 7);
  const Word immediate = decode_small_immediate(half);
  const Word stack_step = sign_extend(
      move(half, 12, 12, 9) | move(half, 6, 6, 4) | move(half, 5, 5, 6) | move(half, 4, 3, 7) | move(half, 2, 2, 5),
      10);
  switch (extract_bits(half, 15, 13)) {
    case 0:
      return encode_i_type(0x13, 0, rd, rd, immediate);
    case 1:
      return expand_jump_and_link(half, ra);
    case 2:
      return encode_i_type(0x13, 0, rd, 0, immediate);
    case 3:
      if (immediate == 0) return reserved;
      return rd == sp ? encode_i_type(0x13, 0, sp, sp, stack_step) : 0x37U | rd << 7 | immediate << 12;
    case 4:
      return expand_arithmetic(half);
    case 5:
      return expand_jump_and_link(half, 0);
    default:
      return expand_branch_on_zero(half, extract_bits(half, 13, 13));
  }
}

Word expand_quadrant_2(Word half) {
  constexpr Word ebreak = 0x00100073;
  const Word rd = extract_bits(half, 11, 7);
  const Word rs2 = extract_bits(half, 6, 2);
  const bool high = extract_bits(half, 12, 12) != 0;
  const Word load_offset = move(half, 12, 12, 5) | move(half, 6, 4, 2) | move(half, 3, 2, 6);
  const Word store_offset = move(half, 12, 9, 2) | move(half, 8, 7, 6);
  switch (extract_bits(half, 15, 13)) {
    case 0:
      return high ? reserved : encode_i_type(0x13, 1, rd, rd, rs2);
    case 2:
      return rd == 0 ? reserved : encode_i_type(0x03, 2, rd, sp, load_offset);
    case 3:
      return encode_i_type(0x07, 2, rd, sp, load_offset);
    case 4:
      if (rs2 != 0) return encode_r_type(0, 0, rd, high ? rd : 0, rs2);
      if (rd == 0) return high ? ebreak : reserved;
      return encode_i_type(0x67, 0, high ? ra : 0, rd, 0);
    case 6:
      return store_word(0x23, rs2, sp, store_offset);
    case 7:
      return store_word(0x27, rs2, sp, store_offset);
    default:
      return reserved;
  }
}

}  // namespace

Word expand_compressed(Word half) {
  const Word quadrant = extract_bits(half, 1, 0);
  if (quadrant == 0) return expand_quadrant_0(half);
  return quadrant == 1 ? expand_quadrant_1(half) : expand_quadrant_2(half);
}

}  // namespace tilebench::pulp

// The arithmetic, one function for each pipeline stage. With `fp` low, the same datapath works on integers.
//
// The product of two fp16 numbers is exact and normal in fp32, so multiplying and then adding rounds once, as a fused
// multiply-add does. A product is also too small to make a finite sum overflow, and too large to leave a subnormal one.
// Rounding is to nearest, ties to even. Every NaN that comes out is the canonical one.
//
// no_inline_task makes each function one C++ routine, however large the array: it only shortens the build.
package mm_math_pkg;

  localparam int OperandBits = 21;  // {nan, infinite, sign, exponent[5:0], mantissa[11:0]}
  localparam int AlignedBits = 60;  // {larger[31:0], subtract, smaller[26:0]}
  localparam int SumBits = 41;  // {sign, exponent[7:0], sum[31:0]}
  localparam int NormalBits = 33;  // {truncated[31:0], round_up}

  localparam logic [31:0] Nan32 = 32'h7FC0_0000;
  localparam logic [15:0] Nan16 = 16'h7E00;

  // An fp16 number is mantissa * 2^(exponent - 35), with bit 10 set unless it is zero.
  function automatic logic [OperandBits-1:0] unpack(input logic fp, input logic [15:0] code);
    /*verilator no_inline_task*/
    logic [10:0] mantissa;
    logic [5:0] exponent;
    logic [3:0] shift;
    logic special;
    special = &code[14:10];
    mantissa = {|code[14:10], code[9:0]};
    exponent = {1'b0, code[14:10]} + (mantissa[10] ? 6'd10 : 6'd11);
    shift[3] = mantissa[10:3] == '0;
    mantissa = mantissa << {shift[3], 3'b0};
    shift[2] = mantissa[10:7] == '0;
    mantissa = mantissa << {shift[2], 2'b0};
    shift[1] = mantissa[10:9] == '0;
    mantissa = mantissa << {shift[1], 1'b0};
    shift[0] = !mantissa[10];
    mantissa = mantissa << shift[0];
    exponent = exponent - {2'b0, shift};
    if (fp) unpack = {special & |code[9:0], special, code[15], exponent, 1'b0, mantissa};
    else unpack = {9'b0, {4{code[7]}}, code[7:0]};
  endfunction

  // The exact product, as fp32 or int32.
  function automatic logic [31:0] multiply(input logic fp, input logic [OperandBits-1:0] a,
                                           input logic [OperandBits-1:0] b);
    /*verilator no_inline_task*/
    logic signed [21:0] product;
    logic [7:0] exponent;
    logic zero, infinite, sign;
    product = 22'($signed(a[11:0])) * 22'($signed(b[11:0]));
    exponent = {2'b0, a[17:12]} + {2'b0, b[17:12]} + 8'd77 + {7'b0, product[21]};
    zero = !(a[10] & b[10]);
    infinite = a[19] | b[19];
    sign = a[18] ^ b[18];
    if (!fp) multiply = 32'(product);
    else if (a[20] | b[20] | (infinite & zero)) multiply = Nan32;
    else if (infinite) multiply = {sign, 8'hFF, 23'b0};
    else if (zero) multiply = {sign, 31'b0};
    else multiply = {sign, exponent, product[21] ? {product[20:0], 2'b0} : {product[19:0], 3'b0}};
  endfunction

  // Shifts the smaller term's mantissa under the larger one's, with guard, round and sticky bits. A sum that is NaN,
  // infinite or exactly zero is settled here, and passes through the later stages as the larger term.
  function automatic logic [AlignedBits-1:0] align(input logic fp, input logic [31:0] total,
                                                   input logic [31:0] product);
    /*verilator no_inline_task*/
    logic [31:0] larger;
    logic [30:0] smaller;
    logic [7:0] distance;
    logic [57:0] shifted;
    logic swap, subtract, cancels;
    swap = product[30:0] > total[30:0];
    larger = swap ? product : total;
    smaller = swap ? total[30:0] : product[30:0];
    subtract = total[31] ^ product[31];
    cancels = subtract & (total[30:0] == product[30:0]);
    distance = larger[30:23] - smaller[30:23];
    shifted = {|smaller[30:23], smaller[22:0], 34'b0} >> (|distance[7:5] ? 5'd31 : distance[4:0]);
    if (!fp) align = {total, 1'b0, product[26:0]};
    else if (&larger[30:23]) align = {|larger[22:0] | cancels ? Nan32 : larger, 28'b0};
    else if (cancels) align = '0;
    else align = {larger, subtract, shifted[57:32], |shifted[31:0]};
  endfunction

  function automatic logic [SumBits-1:0] add(input logic fp, input logic [AlignedBits-1:0] aligned);
    /*verilator no_inline_task*/
    logic [31:0] larger, left, right;
    logic [26:0] smaller;
    logic subtract;
    {larger, subtract, smaller} = aligned;
    left = fp ? {5'b0, |larger[30:23], larger[22:0], 3'b0} : larger;
    right = {{5{smaller[26] & !fp}}, smaller} ^ {32{subtract}};
    add = {larger[31:23], left + right + {31'b0, subtract}};
  endfunction

  function automatic logic [NormalBits-1:0] normalize(input logic fp, input logic [SumBits-1:0] added);
    /*verilator no_inline_task*/
    logic [31:0] sum;
    logic [27:0] mantissa;
    logic [7:0] exponent;
    logic [4:0] shift;
    logic sign, round_up;
    {sign, exponent, sum} = added;
    mantissa = sum[27:0];
    shift[4] = mantissa[27:12] == '0;
    mantissa = mantissa << {shift[4], 4'b0};
    shift[3] = mantissa[27:20] == '0;
    mantissa = mantissa << {shift[3], 3'b0};
    shift[2] = mantissa[27:24] == '0;
    mantissa = mantissa << {shift[2], 2'b0};
    shift[1] = mantissa[27:26] == '0;
    mantissa = mantissa << {shift[1], 1'b0};
    shift[0] = !mantissa[27];
    mantissa = mantissa << shift[0];
    round_up = mantissa[3] & (mantissa[4] | (|mantissa[2:0]));
    if (!fp) normalize = {sum, 1'b0};
    else if (exponent == '0) normalize = {sign, 8'b0, sum[25:3], 1'b0};
    else normalize = {sign, exponent + 8'd1 - {3'b0, shift}, mantissa[26:4], round_up};
  endfunction

  // A carry out of the mantissa raises the exponent, as it should.
  function automatic logic [31:0] round(input logic [NormalBits-1:0] normal);
    round = normal[32:1] + {31'b0, normal[0]};
  endfunction

  // fp16 to fp32.
  function automatic logic [31:0] widen(input logic [15:0] code);
    /*verilator no_inline_task*/
    widen = multiply(1'b1, unpack(1'b1, code), {3'b0, 6'd25, 12'h400});
  endfunction

  // fp32 to fp16.
  function automatic logic [15:0] narrow(input logic [31:0] code);
    /*verilator no_inline_task*/
    logic [7:0] exponent;
    logic [3:0] shift;
    logic [37:0] shifted;  // {fraction[9:0], half, rest[26:0]}
    logic [14:0] truncated;
    logic subnormal;
    exponent = code[30:23];
    subnormal = exponent < 8'd113;
    shift = !subnormal ? 4'd0 : exponent < 8'd98 ? 4'd15 : 4'(8'd113 - exponent);
    shifted = 38'({1'b1, code[22:0], 15'b0} >> shift);
    truncated = {subnormal ? 5'd0 : 5'(exponent - 8'd112), shifted[37:28]};
    if (&exponent & |code[22:0]) narrow = Nan16;
    else if (exponent > 8'd142) narrow = {code[31], 15'h7C00};
    else narrow = {code[31], truncated + {14'b0, shifted[27] & (shifted[28] | (|shifted[26:0]))}};
  endfunction

endpackage

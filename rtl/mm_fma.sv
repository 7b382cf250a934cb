// One multiply-add unit. Its adder is a ring of four stages, in which four sums take turns: operands that enter in
// cycle t extend the sum that those of cycle t - 4 did, and the new sum is on total_o in cycle t + 5.
module mm_fma (
    input  logic                                clk_i,
    input  logic                                fp16_i,
    input  logic [mm_math_pkg::OperandBits-1:0] a_i,
    input  logic [mm_math_pkg::OperandBits-1:0] b_i,
    input  logic                                restart_i,  // In cycle t + 1: begin a new sum, from addend_i.
    input  logic [                        31:0] addend_i,
    output logic [                        31:0] total_o
);

  logic [31:0] product_q, total_q;
  logic [mm_math_pkg::AlignedBits-1:0] aligned_q;
  logic [mm_math_pkg::SumBits-1:0] sum_q;
  logic [mm_math_pkg::NormalBits-1:0] normal_q;

  always_ff @(posedge clk_i) begin
    product_q <= mm_math_pkg::multiply(fp16_i, a_i, b_i);
    aligned_q <= mm_math_pkg::align(fp16_i, restart_i ? addend_i : total_q, product_q);
    sum_q     <= mm_math_pkg::add(fp16_i, aligned_q);
    normal_q  <= mm_math_pkg::normalize(fp16_i, sum_q);
    total_q   <= mm_math_pkg::round(normal_q);
  end

  assign total_o = total_q;

endmodule

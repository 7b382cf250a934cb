// Rows x Cols multiply-add units: each cycle, the outer product of a column of a and a row of b.
// For operands on a_i and b_i in cycle t, restart_i and addends_i count in t + 2, and totals_o is theirs in t + 6.
module mm_array #(
    parameter int Rows = 8,
    parameter int Cols = 8
) (
    input  logic                    clk_i,
    input  logic                    fp16_i,
    input  logic                    issue_i,    // When low, the sums go round unchanged.
    input  logic [     Rows*16-1:0] a_i,
    input  logic [     Cols*16-1:0] b_i,
    input  logic                    restart_i,
    input  logic [Rows*Cols*32-1:0] addends_i,  // Row-major, as is totals_o.
    output logic [Rows*Cols*32-1:0] totals_o
);

  // Only -0 leaves every fp32 sum as it is, and its low byte is an integer 0.
  localparam logic [15:0] MinusZero = 16'h8000;

  for (genvar r = 0; r < Rows; r++) begin : g_a
    logic [mm_math_pkg::OperandBits-1:0] operand_q;
    always_ff @(posedge clk_i) operand_q <= mm_math_pkg::unpack(fp16_i, issue_i ? a_i[r*16+:16] : MinusZero);
  end

  for (genvar c = 0; c < Cols; c++) begin : g_b
    logic [mm_math_pkg::OperandBits-1:0] operand_q;
    always_ff @(posedge clk_i) operand_q <= mm_math_pkg::unpack(fp16_i, issue_i ? b_i[c*16+:16] : 16'h0000);
  end

  for (genvar r = 0; r < Rows; r++) begin : g_row
    for (genvar c = 0; c < Cols; c++) begin : g_col
      mm_fma u_fma (
          .clk_i,
          .fp16_i,
          .a_i     (g_a[r].operand_q),
          .b_i     (g_b[c].operand_q),
          .restart_i,
          .addend_i(addends_i[(r*Cols+c)*32+:32]),
          .total_o (totals_o[(r*Cols+c)*32+:32])
      );
    end
  end

endmodule

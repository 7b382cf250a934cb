// Holds one tile of d, as fp32 or int32, and hands it to the array a quadrant at a time.
module mm_addend_buffer #(
    parameter int Rows = 8,
    parameter int Cols = 8
) (
    input  logic                      clk_i,
    input  logic                      widen_i,     // The lines are fp16.
    input  logic                      write_i,
    input  logic [$clog2(2*Rows)-1:0] write_index_i,
    input  logic [     2*Cols*32-1:0] write_data_i,
    input  logic                      read_i,      // When low, addends_o is zero.
    input  logic [               1:0] quadrant_i,
    output logic [  Rows*Cols*32-1:0] addends_o
);

  localparam int IndexBits = $clog2(2 * Rows);

  logic [2*Cols*32-1:0] lines_q[2*Rows];

  function automatic logic [2*Cols*32-1:0] widen_line(input logic [2*Cols*16-1:0] halves);
    for (int c = 0; c < 2 * Cols; c++) widen_line[c*32+:32] = mm_math_pkg::widen(halves[c*16+:16]);
  endfunction

  always_ff @(posedge clk_i) begin
    if (write_i) lines_q[write_index_i] <= widen_i ? widen_line(write_data_i[2*Cols*16-1:0]) : write_data_i;
  end

  always_comb begin
    addends_o = '0;
    if (read_i) begin
      for (int r = 0; r < Rows; r++) begin
        addends_o[r*Cols*32+:Cols*32] = lines_q[IndexBits'(2*r+32'(quadrant_i[1]))][quadrant_i[0]*Cols*32+:Cols*32];
      end
    end
  end

endmodule

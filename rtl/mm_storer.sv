`include "mm_assert.svh"

// Holds one finished tile, and stores it line by line, rounded to the type of c, while the array works on the next.
module mm_storer #(
    parameter int Rows = 8,
    parameter int Cols = 8
) (
    input  logic                             clk_i,
    input  logic                             rst_ni,
    input  logic                             start_i,
    /* verilator lint_off UNUSEDSIGNAL */  // The fields of a, b and d are the loader's.
    input  mm_pkg::job_t                     job_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic                             capture_i,   // totals_i is one quadrant of the tile; 3 comes last.
    input  logic          [             1:0] quadrant_i,
    input  logic          [Rows*Cols*32-1:0] totals_i,
    output logic                             emptied_o,   // The next tile may be captured.
    output logic                             active_o,    // Low once the job's last line is taken.
    output logic                             valid_o,     // Holds, with line_o and data_o, until ready_i.
    input  logic                             ready_i,
    output mm_pkg::line_t                    line_o,
    output logic          [   2*Cols*32-1:0] data_o
);

  localparam int Padding = mm_pkg::SizeBits - mm_pkg::CountBits;

  logic [Rows*Cols*32-1:0] quadrants_q[4];
  logic [2*Cols*32-1:0] totals;
  mm_pkg::size_t row, column;
  mm_pkg::count_t rows, columns, index_q;
  logic full_q, narrow, taken;

  mm_tile_walker #(
      .TileRows(2 * Rows),
      .TileCols(2 * Cols)
  ) u_walker (
      .clk_i,
      .rst_ni,
      .start_i,
      .m_i      (job_i.m),
      .n_i      (job_i.n),
      .next_i   (emptied_o),
      .active_o,
      .row_o    (row),
      .column_o (column),
      .rows_o   (rows),
      .columns_o(columns)
  );

  assign narrow = job_i.fp16 && !job_i.wide_c;
  assign valid_o = full_q;
  assign taken = valid_o && ready_i;
  assign emptied_o = taken && index_q == rows - 1'b1;
  assign line_o = {job_i.c, job_i.c_stride, row + {{Padding{1'b0}}, index_q}, column, columns, narrow ? 2'd1 : 2'd2};

  always_comb begin
    totals = '0;
    data_o = '0;
    if (full_q) begin
      for (int side = 0; side < 2; side++) begin
        totals[side*Cols*32+:Cols*32] =
            quadrants_q[{index_q[0], side[0]}][index_q[mm_pkg::CountBits-1:1]*Cols*32+:Cols*32];
      end
      if (narrow) for (int c = 0; c < 2 * Cols; c++) data_o[c*16+:16] = mm_math_pkg::narrow(totals[c*32+:32]);
      else data_o = totals;
    end
  end

  always_ff @(posedge clk_i) if (capture_i) quadrants_q[quadrant_i] <= totals_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      full_q  <= 1'b0;
      index_q <= '0;
    end else begin
      full_q <= (full_q && !emptied_o) || (capture_i && quadrant_i == 2'd3);
      if (taken) index_q <= emptied_o ? '0 : index_q + 1'b1;
    end
  end

  `MM_ASSERT_NEXT(StoreHolds, valid_o && !ready_i, valid_o && $stable(line_o) && $stable(data_o))
  `MM_ASSERT(TileIsNotOverwritten, !(capture_i && full_q))

endmodule

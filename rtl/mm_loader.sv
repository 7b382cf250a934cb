`include "mm_assert.svh"

// Asks for the lines of each block in turn: those of a, those of b and, in a tile's first block, those of d.
// A block is Depth steps of k for one tile. The loader runs up to mm_pkg::Blocks blocks ahead of the array.
module mm_loader #(
    parameter int TileRows = 16,
    parameter int TileCols = 16,
    parameter int Depth = 16
) (
    input  logic          clk_i,
    input  logic          rst_ni,
    input  logic          start_i,
    /* verilator lint_off UNUSEDSIGNAL */  // The fields of c are the storer's.
    input  mm_pkg::job_t  job_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic          block_used_i,    // The oldest block's buffers are free again.
    input  logic          addends_used_i,  // So is the buffer for d.
    output logic          valid_o,         // Holds, with line_o and tag_o, until ready_i.
    input  logic          ready_i,
    output mm_pkg::line_t line_o,
    output mm_pkg::tag_t  tag_o
);

  localparam logic [mm_pkg::SizeBits-1:0] Step = Depth[mm_pkg::SizeBits-1:0];
  localparam int Padding = mm_pkg::SizeBits - mm_pkg::CountBits;

  mm_pkg::size_t row, column, k_q, k_left, first_row;
  mm_pkg::count_t rows, columns, depth, lines, index_q;
  mm_pkg::bank_t bank_q;
  logic [1:0] part_q, blocks_q;
  logic active, addends_held_q, taken, last_block, ends_part, ends_block;

  mm_tile_walker #(
      .TileRows(TileRows),
      .TileCols(TileCols)
  ) u_walker (
      .clk_i,
      .rst_ni,
      .start_i,
      .m_i      (job_i.m),
      .n_i      (job_i.n),
      .next_i   (taken && ends_block && last_block),
      .active_o (active),
      .row_o    (row),
      .column_o (column),
      .rows_o   (rows),
      .columns_o(columns)
  );

  assign k_left = job_i.k - k_q;
  assign last_block = k_left <= Step;
  assign depth = last_block ? k_left[mm_pkg::CountBits-1:0] : Step[mm_pkg::CountBits-1:0];

  always_comb begin
    line_o.log_bytes = {1'b0, job_i.fp16};
    if (part_q == mm_pkg::PartA) begin
      line_o.base = job_i.a;
      line_o.stride = job_i.a_stride;
      first_row = job_i.transpose_a ? k_q : row;
      lines = job_i.transpose_a ? depth : rows;
      line_o.column = job_i.transpose_a ? row : k_q;
      line_o.count = job_i.transpose_a ? rows : depth;
    end else if (part_q == mm_pkg::PartB) begin
      line_o.base = job_i.b;
      line_o.stride = job_i.b_stride;
      first_row = job_i.transpose_b ? column : k_q;
      lines = job_i.transpose_b ? columns : depth;
      line_o.column = job_i.transpose_b ? k_q : column;
      line_o.count = job_i.transpose_b ? depth : columns;
    end else begin
      line_o.base = job_i.d;
      line_o.stride = job_i.d_stride;
      first_row = row;
      lines = rows;
      line_o.column = column;
      line_o.count = columns;
      line_o.log_bytes = job_i.fp16 && !job_i.wide_d ? 2'd1 : 2'd2;
    end
    line_o.row = first_row + {{Padding{1'b0}}, index_q};
  end

  assign ends_part = index_q == lines - 1'b1;
  assign ends_block = ends_part && part_q == (job_i.accumulate && k_q == '0 ? mm_pkg::PartD : mm_pkg::PartB);
  assign valid_o = active && blocks_q != 2'(mm_pkg::Blocks) && !(part_q == mm_pkg::PartD && addends_held_q);
  assign tag_o = {part_q, bank_q, index_q, ends_block};
  assign taken = valid_o && ready_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      index_q        <= '0;
      part_q         <= mm_pkg::PartA;
      k_q            <= '0;
      bank_q         <= '0;
      blocks_q       <= '0;
      addends_held_q <= 1'b0;
    end else begin
      if (taken) index_q <= ends_part ? '0 : index_q + 1'b1;
      if (taken && ends_part) part_q <= ends_block ? mm_pkg::PartA : part_q + 2'd1;
      if (taken && ends_block) begin
        k_q    <= last_block ? '0 : k_q + Step;
        bank_q <= mm_pkg::next_bank(bank_q);
      end
      blocks_q <= blocks_q + {1'b0, taken && ends_block} - {1'b0, block_used_i};
      addends_held_q <= (addends_held_q && !addends_used_i) || (taken && ends_part && part_q == mm_pkg::PartD);
    end
  end

  `MM_ASSERT_NEXT(LoadHolds, valid_o && !ready_i, valid_o && $stable(line_o) && $stable(tag_o))
  `MM_ASSERT(UsedBlockWasLoaded, !block_used_i || blocks_q != '0)
  `MM_ASSERT(UsedAddendsWereLoaded, !(addends_used_i && job_i.accumulate) || addends_held_q)

endmodule

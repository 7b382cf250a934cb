`include "mm_assert.svh"

// Feeds the array. A step is one value of k and takes four cycles, one for each quadrant of the tile: bit 1 of a
// quadrant picks the even or odd rows, and bit 0 the left or right half. The array never stops, so within a tile a
// step that cannot start is put off by four cycles. A tile's last step waits until the storer has room.
module mm_sequencer #(
    parameter int Depth = 16
) (
    input  logic                 clk_i,
    input  logic                 rst_ni,
    input  mm_pkg::size_t        k_i,
    input  logic                 block_loaded_i,
    input  logic                 tile_stored_i,
    output logic                 block_used_o,
    output logic                 issue_o,             // The operands at bank_o, step_o and quadrant_o enter the array.
    output mm_pkg::bank_t        bank_o,
    output mm_pkg::count_t       step_o,
    output logic           [1:0] quadrant_o,
    output logic                 restart_o,           // A quadrant of a tile's first step is at the adders.
    output logic           [1:0] restart_quadrant_o,
    output logic                 capture_o,           // A quadrant of a tile's last step leaves the array.
    output logic           [1:0] capture_quadrant_o
);

  localparam int RestartDelay = 2;
  localparam int CaptureDelay = 6;
  localparam int LastStep = Depth - 1;

  mm_pkg::size_t k_q;
  mm_pkg::count_t step_q;
  mm_pkg::bank_t bank_q;
  logic [1:0] quadrant_q, blocks_q;
  logic issuing_q, storer_claimed_q, first, last, step_ends;
  logic [RestartDelay-1:0] restarts_q;
  logic [CaptureDelay-1:0] captures_q;
  logic [2*CaptureDelay-1:0] quadrants_q;

  assign first = k_q == '0;
  assign last = k_q == k_i - 1'b1;
  assign issue_o = quadrant_q == 2'd0 ? blocks_q != '0 && !(last && storer_claimed_q) : issuing_q;
  assign step_ends = issue_o && quadrant_q == 2'd3;
  assign block_used_o = step_ends && (last || step_q == LastStep[mm_pkg::CountBits-1:0]);

  assign bank_o = bank_q;
  assign step_o = step_q;
  assign quadrant_o = quadrant_q;
  assign restart_o = restarts_q[RestartDelay-1];
  assign restart_quadrant_o = quadrants_q[2*RestartDelay-1-:2];
  assign capture_o = captures_q[CaptureDelay-1];
  assign capture_quadrant_o = quadrants_q[2*CaptureDelay-1-:2];

  always_ff @(posedge clk_i) begin
    issuing_q   <= issue_o;
    quadrants_q <= {quadrants_q[2*CaptureDelay-3:0], quadrant_q};
    if (!rst_ni) begin
      k_q              <= '0;
      step_q           <= '0;
      bank_q           <= '0;
      quadrant_q       <= '0;
      blocks_q         <= '0;
      storer_claimed_q <= 1'b0;
      restarts_q       <= '0;
      captures_q       <= '0;
    end else begin
      if (issue_o || !first) quadrant_q <= quadrant_q + 2'd1;
      if (step_ends) begin
        k_q    <= last ? '0 : k_q + 1'b1;
        step_q <= block_used_o ? '0 : step_q + 1'b1;
      end
      if (block_used_o) bank_q <= mm_pkg::next_bank(bank_q);
      blocks_q <= blocks_q + {1'b0, block_loaded_i} - {1'b0, block_used_o};
      storer_claimed_q <= (storer_claimed_q && !tile_stored_i) || (step_ends && last);
      restarts_q <= {restarts_q[RestartDelay-2:0], issue_o && first};
      captures_q <= {captures_q[CaptureDelay-2:0], issue_o && last};
    end
  end

  `MM_ASSERT(LoadedBlockHasRoom, !block_loaded_i || blocks_q != 2'(mm_pkg::Blocks))
  `MM_ASSERT(StoredTileWasClaimed, !tile_stored_i || storer_claimed_q)
  `MM_ASSERT_NEXT(StepIsWhole, issue_o && !step_ends, issue_o)

endmodule

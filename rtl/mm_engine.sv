`include "mm_assert.svh"

// A matmul engine for a PULP cluster: c = a b + d, in int8 or fp16, on matrices in L1.
// docs/reference/engine.md has the contract of these ports. No output but reg_rdata_o depends on an input in the same cycle.
module mm_engine #(
    parameter int Rows  = 8,  // Rows of multiply-add units, 1 to 32. A tile of c has twice as many.
    parameter int Cols  = 8,  // Likewise columns.
    parameter int Ports = 9   // 32-bit lanes to L1, 1 to 32.
) (
    input  logic                clk_i,
    input  logic                rst_ni,       // Synchronous.
    input  logic                reg_write_i,  // Always taken.
    input  logic [         7:0] reg_addr_i,
    input  logic [        31:0] reg_wdata_i,
    output logic [        31:0] reg_rdata_o,  // The register at reg_addr_i, in the same cycle.
    output logic [   Ports-1:0] mem_req_o,    // Holds, with the lane's other outputs, until granted.
    input  logic [   Ports-1:0] mem_gnt_i,    // In the cycle of the request, or later.
    output logic [Ports*32-1:0] mem_addr_o,   // In bytes, of a whole word.
    output logic [   Ports-1:0] mem_we_o,
    output logic [ Ports*4-1:0] mem_be_o,
    output logic [Ports*32-1:0] mem_wdata_o,
    input  logic [Ports*32-1:0] mem_rdata_i,  // In the cycle after the grant.
    output logic                busy_o,       // A job is queued or running. While low, the clock may stop.
    output logic                done_o        // One cycle for each job, after its last write is granted.
);

  localparam int Depth = 2 * (Rows > Cols ? Rows : Cols);
  localparam int LineBits = Depth * 32;
  localparam int DIndexBits = $clog2(2 * Rows);

  if (Rows < 1 || Rows > 32 || Cols < 1 || Cols > 32 || Ports < 1 || Ports > 32) begin : g_bad_geometry
    $error("Rows, Cols and Ports must each be from 1 to 32");
  end

  mm_pkg::job_t job;
  mm_pkg::line_t load_line, store_line;
  mm_pkg::tag_t load_tag, loaded_tag;
  mm_pkg::bank_t bank;
  mm_pkg::count_t step;
  logic start, empty, running, load_valid, store_valid, storer_active, streamer_ready, streamer_idle, loaded;
  logic block_used, tile_stored, issue, restart, capture;
  logic [1:0] quadrant, restart_quadrant, capture_quadrant;
  /* verilator lint_off UNUSEDSIGNAL */  // With more rows than columns, no line fills it.
  logic [LineBits-1:0] loaded_data;
  /* verilator lint_on UNUSEDSIGNAL */
  logic [2*Cols*32-1:0] store_data;
  logic [Rows*16-1:0] a;
  logic [Cols*16-1:0] b;
  logic [Rows*Cols*32-1:0] addends, totals;

  assign busy_o = start || running;
  assign done_o = running && !storer_active && streamer_idle;

  mm_registers #(
      .Geometry({8'b0, Ports[7:0], Cols[7:0], Rows[7:0]})
  ) u_registers (
      .clk_i,
      .rst_ni,
      .write_i  (reg_write_i),
      .addr_i   (reg_addr_i),
      .wdata_i  (reg_wdata_i),
      .rdata_o  (reg_rdata_o),
      .start_o  (start),
      .empty_o  (empty),
      .running_o(running),
      .job_o    (job),
      .done_i   (done_o)
  );

  mm_loader #(
      .TileRows(2 * Rows),
      .TileCols(2 * Cols),
      .Depth   (Depth)
  ) u_loader (
      .clk_i,
      .rst_ni,
      .start_i       (start && !empty),
      .job_i         (job),
      .block_used_i  (block_used),
      .addends_used_i(restart && restart_quadrant == 2'd3),
      .valid_o       (load_valid),
      .ready_i       (streamer_ready && !store_valid),
      .line_o        (load_line),
      .tag_o         (load_tag)
  );

  // Stores go first: with a small k the array waits for them, and with a large one the loader is blocks ahead.
  mm_streamer #(
      .Ports    (Ports),
      .LineWords(Depth)
  ) u_streamer (
      .clk_i,
      .rst_ni,
      .valid_i      (load_valid || store_valid),
      .ready_o      (streamer_ready),
      .write_i      (store_valid),
      .line_i       (store_valid ? store_line : load_line),
      .tag_i        (load_tag),
      .data_i       (LineBits'(store_data)),
      .idle_o       (streamer_idle),
      .loaded_o     (loaded),
      .loaded_tag_o (loaded_tag),
      .loaded_data_o(loaded_data),
      .mem_req_o,
      .mem_gnt_i,
      .mem_addr_o,
      .mem_we_o,
      .mem_be_o,
      .mem_wdata_o,
      .mem_rdata_i
  );

  mm_operand_buffer #(
      .Extent     (Rows),
      .Depth      (Depth),
      .Interleaved(1'b1)
  ) u_a_buffer (
      .clk_i,
      .fp16_i       (job.fp16),
      .along_k_i    (!job.transpose_a),
      .write_i      (loaded && loaded_tag.part == mm_pkg::PartA),
      .write_bank_i (loaded_tag.bank),
      .write_index_i(loaded_tag.index),
      .write_data_i (loaded_data[Depth*16-1:0]),
      .bank_i       (bank),
      .step_i       (step),
      .half_i       (quadrant[1]),
      .elements_o   (a)
  );

  mm_operand_buffer #(
      .Extent     (Cols),
      .Depth      (Depth),
      .Interleaved(1'b0)
  ) u_b_buffer (
      .clk_i,
      .fp16_i       (job.fp16),
      .along_k_i    (job.transpose_b),
      .write_i      (loaded && loaded_tag.part == mm_pkg::PartB),
      .write_bank_i (loaded_tag.bank),
      .write_index_i(loaded_tag.index),
      .write_data_i (loaded_data[Depth*16-1:0]),
      .bank_i       (bank),
      .step_i       (step),
      .half_i       (quadrant[0]),
      .elements_o   (b)
  );

  mm_addend_buffer #(
      .Rows(Rows),
      .Cols(Cols)
  ) u_addend_buffer (
      .clk_i,
      .widen_i      (job.fp16 && !job.wide_d),
      .write_i      (loaded && loaded_tag.part == mm_pkg::PartD),
      .write_index_i(DIndexBits'(loaded_tag.index)),
      .write_data_i (loaded_data[2*Cols*32-1:0]),
      .read_i       (restart && job.accumulate),
      .quadrant_i   (restart_quadrant),
      .addends_o    (addends)
  );

  mm_sequencer #(
      .Depth(Depth)
  ) u_sequencer (
      .clk_i,
      .rst_ni,
      .k_i               (job.k),
      .block_loaded_i    (loaded && loaded_tag.ends_block),
      .tile_stored_i     (tile_stored),
      .block_used_o      (block_used),
      .issue_o           (issue),
      .bank_o            (bank),
      .step_o            (step),
      .quadrant_o        (quadrant),
      .restart_o         (restart),
      .restart_quadrant_o(restart_quadrant),
      .capture_o         (capture),
      .capture_quadrant_o(capture_quadrant)
  );

  mm_array #(
      .Rows(Rows),
      .Cols(Cols)
  ) u_array (
      .clk_i,
      .fp16_i   (job.fp16),
      .issue_i  (issue),
      .a_i      (a),
      .b_i      (b),
      .restart_i(restart),
      .addends_i(addends),
      .totals_o (totals)
  );

  mm_storer #(
      .Rows(Rows),
      .Cols(Cols)
  ) u_storer (
      .clk_i,
      .rst_ni,
      .start_i   (start && !empty),
      .job_i     (job),
      .capture_i (capture),
      .quadrant_i(capture_quadrant),
      .totals_i  (totals),
      .emptied_o (tile_stored),
      .active_o  (storer_active),
      .valid_o   (store_valid),
      .ready_i   (streamer_ready),
      .line_o    (store_line),
      .data_o    (store_data)
  );

  `MM_ASSERT(QuietWhenIdle, running || (mem_req_o == '0 && !issue))
  `MM_ASSERT(DoneAfterLastLoad, !(done_o && (load_valid || loaded)))
  `MM_ASSERT_NEXT(DoneIsAPulse, done_o, !done_o)

endmodule

`include "mm_assert.svh"

// Moves one line at a time over the L1 lanes, at any alignment. A beat is Ports neighbouring words, so its lanes never
// meet in a bank. It ends when each lane that it needs has been granted, and the next beat or line follows at once.
// A line that is taken in cycle t is requested from t + 1; a load is on loaded_data_o two cycles after its last grant.
module mm_streamer #(
    parameter int Ports = 9,
    parameter int LineWords = 16
) (
    input  logic                             clk_i,
    input  logic                             rst_ni,
    input  logic                             valid_i,
    output logic                             ready_o,
    input  logic                             write_i,
    input  mm_pkg::line_t                    line_i,
    input  mm_pkg::tag_t                     tag_i,
    input  logic          [LineWords*32-1:0] data_i,
    output logic                             idle_o,
    output logic                             loaded_o,
    output mm_pkg::tag_t                     loaded_tag_o,
    output logic          [LineWords*32-1:0] loaded_data_o,
    output logic          [       Ports-1:0] mem_req_o,
    input  logic          [       Ports-1:0] mem_gnt_i,
    output logic          [    Ports*32-1:0] mem_addr_o,
    output logic          [       Ports-1:0] mem_we_o,
    output logic          [     Ports*4-1:0] mem_be_o,
    output logic          [    Ports*32-1:0] mem_wdata_o,
    input  logic          [    Ports*32-1:0] mem_rdata_i
);

  localparam int Beats = (LineWords + Ports - 1) / Ports;
  localparam int Words = Beats * Ports;
  localparam int MaskBits = Words * 4;
  localparam int DataBits = Words * 32;
  localparam int LineBits = LineWords * 32;

  // The line in hand. Bit 0 of the mask and the data belongs to lane 0 of this beat.
  logic [MaskBits-1:0] pending_q, still_pending;
  logic [DataBits-1:0] data_q;
  logic [Beats-1:0] beat_q;  // One-hot.
  logic [29:0] word_q;
  logic [1:0] skew_q;
  logic write_q, beat_ends;
  mm_pkg::tag_t tag_q;

  mm_pkg::size_t offset;
  logic [31:0] address;
  logic [mm_pkg::CountBits+1:0] bytes;
  logic [1:0] skew;

  assign offset = line_i.row * line_i.stride + (line_i.column << line_i.log_bytes);
  assign address = line_i.base + {8'b0, offset};
  assign skew = address[1:0] & (2'b11 << line_i.log_bytes);
  assign bytes = {2'b0, line_i.count} << line_i.log_bytes;

  always_comb begin
    still_pending = pending_q;
    for (int lane = 0; lane < Ports; lane++) still_pending[lane*4+:4] = mem_gnt_i[lane] ? 4'b0 : pending_q[lane*4+:4];
  end

  assign beat_ends = still_pending[Ports*4-1:0] == '0;
  assign ready_o = still_pending == '0;
  assign idle_o = pending_q == '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) pending_q <= '0;
    else if (valid_i && ready_o) pending_q <= ~({MaskBits{1'b1}} << bytes) << skew;
    else pending_q <= beat_ends ? still_pending >> Ports * 4 : still_pending;
  end

  always_ff @(posedge clk_i) begin
    if (valid_i && ready_o) begin
      if (write_i) data_q <= DataBits'(data_i) << {skew, 3'b0};
      beat_q  <= Beats'(1);
      word_q  <= address[31:2];
      skew_q  <= skew;
      write_q <= write_i;
      tag_q   <= tag_i;
    end else if (beat_ends && !ready_o) begin
      data_q <= data_q >> Ports * 32;
      beat_q <= beat_q << 1;
      word_q <= word_q + 30'(Ports);
    end
  end

  for (genvar lane = 0; lane < Ports; lane++) begin : g_lane
    assign mem_req_o[lane] = |pending_q[lane*4+:4];
    assign mem_addr_o[lane*32+:32] = {word_q + 30'(lane), 2'b0};
    `MM_ASSERT(GrantNeedsRequest, !mem_gnt_i[lane] || mem_req_o[lane])
    `MM_ASSERT_NEXT(RequestHolds, mem_req_o[lane] && !mem_gnt_i[lane],
                    $stable({mem_we_o[lane], mem_be_o[lane*4+:4], mem_addr_o[lane*32+:32]}))
    `MM_ASSERT_NEXT(WriteDataHolds, mem_req_o[lane] && !mem_gnt_i[lane] && write_q, $stable(mem_wdata_o[lane*32+:32]))
  end

  assign mem_we_o = {Ports{write_q}};
  assign mem_be_o = pending_q[Ports*4-1:0];
  assign mem_wdata_o = data_q[Ports*32-1:0];

  // Read data come in the cycle after their grant, and are gathered until the line is whole.
  logic [DataBits-1:0] gathered_q;
  logic [Ports-1:0] reply_lanes_q;
  logic [Beats-1:0] reply_beat_q;
  logic [1:0] reply_skew_q, loaded_skew_q;
  logic reply_ends_q;
  mm_pkg::tag_t reply_tag_q;

  always_ff @(posedge clk_i) begin
    reply_lanes_q <= mem_gnt_i;
    reply_beat_q  <= beat_q;
    reply_skew_q  <= skew_q;
    reply_tag_q   <= tag_q;
    reply_ends_q  <= rst_ni && !idle_o && ready_o && !write_q;
    loaded_skew_q <= reply_skew_q;
    loaded_tag_o  <= reply_tag_q;
    loaded_o      <= rst_ni && reply_ends_q;
    for (int word = 0; word < Words; word++) begin
      if (reply_beat_q[word/Ports] && reply_lanes_q[word%Ports]) begin
        gathered_q[word*32+:32] <= mem_rdata_i[word%Ports*32+:32];
      end
    end
  end

  assign loaded_data_o = LineBits'(gathered_q >> {loaded_skew_q, 3'b0});

  `MM_ASSERT(LineIsNotEmpty, !valid_i || line_i.count != '0)

endmodule

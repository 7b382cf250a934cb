`include "mm_assert.svh"

// Goes through the tiles of c in row-major order. Those at the edges are smaller.
module mm_tile_walker #(
    parameter int TileRows = 16,
    parameter int TileCols = 16
) (
    input  logic           clk_i,
    input  logic           rst_ni,
    input  logic           start_i,
    input  mm_pkg::size_t  m_i,
    input  mm_pkg::size_t  n_i,
    input  logic           next_i,
    output logic           active_o,  // Low after the last tile.
    output mm_pkg::size_t  row_o,
    output mm_pkg::size_t  column_o,
    output mm_pkg::count_t rows_o,
    output mm_pkg::count_t columns_o
);

  localparam logic [mm_pkg::SizeBits-1:0] Height = TileRows[mm_pkg::SizeBits-1:0];
  localparam logic [mm_pkg::SizeBits-1:0] Width = TileCols[mm_pkg::SizeBits-1:0];

  mm_pkg::size_t row_q, column_q, rows_left, columns_left;
  logic active_q, at_bottom, at_right;

  assign rows_left = m_i - row_q;
  assign columns_left = n_i - column_q;
  assign at_bottom = rows_left <= Height;
  assign at_right = columns_left <= Width;

  assign active_o = active_q;
  assign row_o = row_q;
  assign column_o = column_q;
  assign rows_o = at_bottom ? rows_left[mm_pkg::CountBits-1:0] : Height[mm_pkg::CountBits-1:0];
  assign columns_o = at_right ? columns_left[mm_pkg::CountBits-1:0] : Width[mm_pkg::CountBits-1:0];

  always_ff @(posedge clk_i) begin
    if (!rst_ni || start_i) begin
      active_q <= rst_ni;
      row_q    <= '0;
      column_q <= '0;
    end else if (next_i) begin
      active_q <= !(at_bottom && at_right);
      row_q    <= at_right ? row_q + Height : row_q;
      column_q <= at_right ? '0 : column_q + Width;
    end
  end

  `MM_ASSERT(StartsWhenIdle, !(start_i && active_q))
  `MM_ASSERT(StepsWhenActive, !next_i || active_q)

endmodule

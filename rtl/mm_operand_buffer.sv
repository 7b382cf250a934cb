// Holds blocks of a or of b in lines, as they lie in memory, and reads them either way round.
module mm_operand_buffer #(
    parameter int Extent = 8,  // Elements read at once: the array's rows or columns.
    parameter int Depth = 16,  // Lines in a block, and elements in a line.
    parameter bit Interleaved = 1'b0  // The halves are the even and odd elements, not the lower and upper ones.
) (
    input  logic                           clk_i,
    input  logic                           fp16_i,
    input  logic                           along_k_i,     // A line runs along k.
    input  logic                           write_i,
    input  mm_pkg::bank_t                  write_bank_i,
    input  mm_pkg::count_t                 write_index_i,
    input  logic           [ Depth*16-1:0] write_data_i,
    input  mm_pkg::bank_t                  bank_i,
    input  mm_pkg::count_t                 step_i,
    input  logic                           half_i,
    output logic           [Extent*16-1:0] elements_o
);

  localparam int Lines = mm_pkg::Blocks * Depth;
  localparam int IndexBits = $clog2(Lines);

  logic [Depth*16-1:0] lines_q[Lines];

  function automatic logic [IndexBits-1:0] place(input mm_pkg::bank_t bank, input mm_pkg::count_t index);
    place = IndexBits'(32'(bank) * Depth + 32'(index));
  endfunction

  function automatic logic [Depth*16-1:0] spread_bytes(input logic [Depth*8-1:0] bytes);
    for (int i = 0; i < Depth; i++) spread_bytes[i*16+:16] = {8'b0, bytes[i*8+:8]};
  endfunction

  always_ff @(posedge clk_i) begin
    if (write_i) begin
      lines_q[place(write_bank_i, write_index_i)] <= fp16_i ? write_data_i : spread_bytes(write_data_i[Depth*8-1:0]);
    end
  end

  for (genvar i = 0; i < Extent; i++) begin : g_element
    localparam int First = Interleaved ? 2 * i : i;
    localparam int Second = Interleaved ? 2 * i + 1 : i + Extent;
    mm_pkg::count_t element;
    assign element = half_i ? Second[mm_pkg::CountBits-1:0] : First[mm_pkg::CountBits-1:0];
    assign elements_o[i*16+:16] = along_k_i ? lines_q[place(bank_i, element)][step_i*16+:16]
                                            : lines_q[place(bank_i, step_i)][element*16+:16];
  end

endmodule

`include "mm_assert.svh"

// The register file and the queue of two jobs: one runs from a copy while the next waits in the registers.
// A job starts in the cycle after its trigger, or after the end of the job before it.
module mm_registers #(
    parameter logic [31:0] Geometry = '0
) (
    input  logic                clk_i,
    input  logic                rst_ni,
    input  logic                write_i,
    input  logic         [ 7:0] addr_i,
    input  logic         [31:0] wdata_i,
    output logic         [31:0] rdata_o,
    output logic                start_o,    // job_o is the new job from the next cycle on.
    output logic                empty_o,    // With start_o: a size is zero, so there is nothing to do.
    output logic                running_o,
    output mm_pkg::job_t        job_o,
    input  logic                done_i
);

  localparam logic [7:0] Trigger = 8'h00, Pending = 8'h04, Finished = 8'h08, GeometryInfo = 8'h0C;
  localparam logic [7:0] A = 8'h40, B = 8'h44, C = 8'h48, D = 8'h4C;
  localparam logic [7:0] AStride = 8'h50, BStride = 8'h54, CStride = 8'h58, DStride = 8'h5C;
  localparam logic [7:0] M = 8'h60, K = 8'h64, N = 8'h68, Flags = 8'h6C;

  mm_pkg::job_t next_q, job_q;
  mm_pkg::size_t size;
  logic [31:0] finished_q;
  logic queued_q, running_q, accept;

  assign size = wdata_i[mm_pkg::SizeBits-1:0];
  assign accept = write_i && !(queued_q && running_q);
  assign start_o = queued_q && !running_q;
  assign empty_o = next_q.m == '0 || next_q.k == '0 || next_q.n == '0;
  assign running_o = running_q;
  assign job_o = job_q;

  always_comb begin
    case (addr_i)
      Pending: rdata_o = {31'b0, queued_q} + {31'b0, running_q};
      Finished: rdata_o = finished_q;
      GeometryInfo: rdata_o = Geometry;
      default: rdata_o = '0;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      next_q <= '0;
    end else if (accept) begin
      case (addr_i)
        A: next_q.a <= wdata_i;
        B: next_q.b <= wdata_i;
        C: next_q.c <= wdata_i;
        D: next_q.d <= wdata_i;
        AStride: next_q.a_stride <= size;
        BStride: next_q.b_stride <= size;
        CStride: next_q.c_stride <= size;
        DStride: next_q.d_stride <= size;
        M: next_q.m <= size;
        K: next_q.k <= size;
        N: next_q.n <= size;
        Flags: begin
          next_q.fp16        <= wdata_i[0];
          next_q.transpose_a <= wdata_i[1];
          next_q.transpose_b <= wdata_i[2];
          next_q.accumulate  <= wdata_i[3];
          next_q.wide_c      <= wdata_i[4];
          next_q.wide_d      <= wdata_i[5];
        end
        default: ;
      endcase
    end
  end

  always_ff @(posedge clk_i) if (start_o) job_q <= next_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      queued_q   <= 1'b0;
      running_q  <= 1'b0;
      finished_q <= '0;
    end else begin
      queued_q  <= (queued_q && !start_o) || (accept && addr_i == Trigger);
      running_q <= start_o || (running_q && !done_i);
      if (done_i) finished_q <= finished_q + 32'd1;
    end
  end

  `MM_ASSERT(DoneNeedsJob, !done_i || running_q)
  `MM_ASSERT_NEXT(QueuedJobWaits, queued_q && running_q, queued_q)

endmodule

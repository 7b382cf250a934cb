// Types and constants that do not depend on the geometry.
package mm_pkg;

  localparam int SizeBits = 24;  // Sizes, strides and offsets within a matrix.
  localparam int CountBits = 7;  // Counts of lines or elements within a tile or block, up to 64.
  localparam int Blocks = 3;  // Blocks of operands that are held at once.

  typedef logic [SizeBits-1:0] size_t;
  typedef logic [CountBits-1:0] count_t;
  typedef logic [1:0] bank_t;

  // c[m,n] = a[m,k] b[k,n] + d[m,n]
  typedef struct packed {
    logic [31:0] a;
    logic [31:0] b;
    logic [31:0] c;
    logic [31:0] d;
    size_t a_stride;
    size_t b_stride;
    size_t c_stride;
    size_t d_stride;
    size_t m;
    size_t k;
    size_t n;
    logic wide_d;
    logic wide_c;
    logic accumulate;
    logic transpose_b;
    logic transpose_a;
    logic fp16;
  } job_t;

  // A line: `count` neighbouring elements of a matrix as it is stored, from (row, column) on.
  typedef struct packed {
    logic [31:0] base;
    size_t stride;
    size_t row;
    size_t column;
    count_t count;
    logic [1:0] log_bytes;
  } line_t;

  localparam logic [1:0] PartA = 2'd0;
  localparam logic [1:0] PartB = 2'd1;
  localparam logic [1:0] PartD = 2'd2;

  // Where a line that is being loaded belongs.
  typedef struct packed {
    logic [1:0] part;
    bank_t bank;
    count_t index;
    logic ends_block;
  } tag_t;

  function automatic bank_t next_bank(input bank_t bank);
    next_bank = bank == 2'(Blocks - 1) ? 2'd0 : bank + 2'd1;
  endfunction

endpackage

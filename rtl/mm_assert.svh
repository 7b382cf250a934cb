// Named assertions, for modules with clk_i and rst_ni. Synthesis sees none of them.
`ifndef MM_ASSERT_SVH
`define MM_ASSERT_SVH

`ifdef SYNTHESIS
`define MM_ASSERT(name, rule)
`define MM_ASSERT_NEXT(name, now, next)
`else
`define MM_ASSERT(name, rule) name : assert property (@(posedge clk_i) !rst_ni || (rule));
// If `now` holds in one cycle, `next` holds in the one after.
`define MM_ASSERT_NEXT(name, now, next) \
  logic name``_due_q = 1'b0; \
  always @(posedge clk_i) name``_due_q <= rst_ni && (now); \
  `MM_ASSERT(name, !name``_due_q || (next))
`endif

`endif

// The padded twin of fc_forward: one more word in each row of W.
#define PADDING 4
#include "fc_forward.S"

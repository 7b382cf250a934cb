// The padded twin of mm_4x2_cols_bt_stride128: one more word in each row.
#define PADDING 4
#include "mm_4x2_cols_bt_stride128.S"

/* Walking a box of several operands as blocks of rows, for the kernels that treat each element by
 * itself but may need to know its channel. */
#ifndef SW_CPU_ROW_ORDER_H
#define SW_CPU_ROW_ORDER_H

#include "core/problem.h"
#include "cpu/kernels/epilogue.h"

typedef struct {
    int64_t rows, columns; /* there is one column if the operands share no contiguous axis */
    int down;              /* the axis whose strides lead from row to row */
    sw_channel_direction channels;
    int64_t blocks[SW_BOX_AXES]; /* what is left to loop over */
} sw_row_order;

/* The first operand's memory decides the order. Without `by_channel`, the channels are joined with
 * other axes like any, and `channels` means nothing. */
sw_row_order sw_order_rows(const int64_t count[SW_BOX_AXES], const sw_strides *const *operands,
                           int operand_count, bool by_channel);

/* The order in which the columns are the channels, whatever their strides. */
sw_row_order sw_order_pixels(const int64_t count[SW_BOX_AXES], const sw_strides *const *operands,
                             int operand_count);

#endif

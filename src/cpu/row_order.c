#include "cpu/row_order.h"

#include <string.h>

#include "core/arithmetic.h"

enum { NONE = -1 };

/* Whether an axis steps over `length` steps of another in every operand. The other may be NONE, for
 * an element's size. */
static bool continues(const sw_strides *const *operands, int count, int axis, int inner,
                      int64_t length) {
    for (int i = 0; i < count; i++) {
        const int64_t step =
            inner == NONE ? sw_type_size(operands[i]->type) : operands[i]->stride[inner];
        if (operands[i]->stride[axis] != step * length) return false;
    }
    return true;
}

/* Takes an axis out of `blocks`, with all that continue it, and returns their joint length. */
static int64_t take(int64_t *blocks, const sw_strides *const *operands, int count, int inner,
                    bool by_channel) {
    int64_t length = blocks[inner];
    blocks[inner] = 1;
    if (by_channel && inner == SW_C) return length;
    for (int i = 0, a = SW_W; i < SW_BOX_AXES; i++, a = a == SW_N ? SW_C : a - 1) {
        if (blocks[a] == 1 || (by_channel && a == SW_C)) continue;
        if (!continues(operands, count, a, inner, length)) continue;
        length *= blocks[a];
        blocks[a] = 1;
    }
    return length;
}

static void choose_rows(sw_row_order *order, const sw_strides *const *operands, int count,
                        bool by_channel) {
    const int64_t *stride = operands[0]->stride;
    int down = NONE;
    for (int a = 0; a < SW_BOX_AXES; a++)
        if (order->blocks[a] > 1 && (down == NONE || sw_abs(stride[a]) < sw_abs(stride[down])))
            down = a;
    if (down == NONE) return;
    order->down = down;
    order->rows = take(order->blocks, operands, count, down, by_channel);
    if (down == SW_C) order->channels = SW_ALONG_ROWS;
}

sw_row_order sw_order_rows(const int64_t count[SW_BOX_AXES], const sw_strides *const *operands,
                           int operand_count, bool by_channel) {
    sw_row_order order = {.rows = 1, .columns = 1, .channels = SW_ONE_CHANNEL};
    memcpy(order.blocks, count, sizeof order.blocks);
    for (int a = SW_C; a >= SW_N && order.columns == 1; a--) {
        if (count[a] == 1 || !continues(operands, operand_count, a, NONE, 1)) continue;
        order.columns = take(order.blocks, operands, operand_count, a, by_channel);
        if (a == SW_C) order.channels = SW_ALONG_COLUMNS;
    }
    choose_rows(&order, operands, operand_count, by_channel);
    return order;
}

sw_row_order sw_order_pixels(const int64_t count[SW_BOX_AXES], const sw_strides *const *operands,
                             int operand_count) {
    sw_row_order order = {.rows = 1, .columns = count[SW_C], .channels = SW_ALONG_COLUMNS};
    memcpy(order.blocks, count, sizeof order.blocks);
    order.blocks[SW_C] = 1;
    choose_rows(&order, operands, operand_count, true);
    return order;
}

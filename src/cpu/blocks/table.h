/* Builds one table of block kernels. A vector is one to four 128-bit lanes, called V128s here, and
 * each works on a row of its own. So an unpacker reads like code for one row, on every instruction
 * set.
 *
 * A file of cpu/isa includes this after its vector header. It defines BLOCK_TABLE, BLOCKS_NAME,
 * SIGNED_BYTES_ZERO, TUNING_COLUMN, the types `bytes`, `half_lanes` and `dot_sum`, and:
 *     load_v128s(rows, offset)      16 bytes from each row
 *     broadcast_v128(from)          the same 16 bytes in each V128
 *     shuffle_bytes(table, index)   within each V128; an index above 127 gives 0
 *     transpose_within_v128s(v)     of four vectors' 32-bit lanes
 *     join_halves(words)            four 16-bit lanes from each row's 64 bits
 *     low_halves(v)                 the same from each V128's first 8 bytes
 *     widen_halves(v)               those as f16
 *     permute_floats(table, index)  from 16 floats
 *     add_dot(sum, w, x, index, count, largest_code)
 *                                   four products to a lane; the sum is whole after `count` calls
 * It may replace a plain helper of its own, by defining the macro that guards that.
 */
#include "cpu/blocks/interface.h"

SW_TILE_CONSTANTS(SW_INT8_TUNING);

#include "cpu/blocks/fields.h"

#include "cpu/blocks/codebooks.h"
#include "cpu/blocks/small_blocks.h"
#include "cpu/blocks/superblocks.h"
#include "cpu/blocks/turboquant.h"

#include "cpu/blocks/products.h"

#include "cpu/blocks/panels.h"
#include "cpu/blocks/quantize.h"

#define KERNELS(id, name, ...)                                                                     \
    static void dequantize_##name(const sw_rows *block) {                                          \
        dequantize_rows(block, SW_##id, unpack_##name);                                            \
    }                                                                                              \
    static void int8_dots_##name(const sw_int8_dots *job) {                                        \
        int8_dots(job, SW_##id, unpack_##name);                                                    \
    }                                                                                              \
    static void int8_panels_##name(const sw_int8_panels *job) {                                    \
        int8_panels(job, SW_##id, unpack_##name);                                                  \
    }
#define PANELS_ENTRY(id, name, ...) [SW_##id] = int8_panels_##name,
#define DEQUANTIZE_ENTRY(id, name, ...) [SW_##id] = dequantize_##name,
#define DOTS_ENTRY(id, name, ...) [SW_##id] = int8_dots_##name,

SW_QUANTIZED_TYPES(KERNELS)

const sw_block_kernels BLOCK_TABLE = {.name = BLOCKS_NAME,
                                      .tuning = &sw_int8_tunings[TUNING_COLUMN],
                                      .panel_rows = PANEL_ROWS,
                                      .quantize = quantize,
                                      .dequantize = {SW_QUANTIZED_TYPES(DEQUANTIZE_ENTRY)},
                                      .int8_dots = {SW_QUANTIZED_TYPES(DOTS_ENTRY)},
                                      .int8_panels = {SW_QUANTIZED_TYPES(PANELS_ENTRY)}};

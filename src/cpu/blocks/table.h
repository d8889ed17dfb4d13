/* Builds one table of block kernels. A vector is one to four quads of 16 bytes, and each quad works
 * on a row of its own. So an unpacker reads like code for one row, on every instruction set.
 *
 * A file of cpu/isa includes this after its vector header. It defines BLOCK_TABLE, BLOCKS_NAME,
 * SIGNED_BYTES_ZERO, a register tile of ROW_SETS vectors of rows by TILE_COLUMNS, the types
 * `bytes`, `half_lanes` and `dot_sum`, and:
 *     load_quads(rows, offset)    16 bytes from each row
 *     repeat_quad(from)           the same 16 bytes in each quad
 *     pick_bytes(table, index)    within each quad; an index above 127 gives 0
 *     transpose_quads(v)          of four vectors' 32-bit lanes, within each quad
 *     join_halves(words)          four 16-bit lanes from each row's 64 bits
 *     low_halves(v)               the same from each quad's first 8 bytes
 *     widen_halves(v)             those as f16
 *     pick_floats(table, index)   from 16 floats
 *     add_dot(sum, w, x, index, count, largest_code)
 *                                 four products to a lane; the total is whole after `count` calls
 */
#include "cpu/block_kernels.h"

#include "cpu/blocks/fields.h"

#include "cpu/blocks/small_blocks.h"
#include "cpu/blocks/superblocks.h"
#include "cpu/blocks/turboquant.h"

#include "cpu/blocks/products.h"

#define KERNELS(type, name, ...)                                                                   \
    static void decode_##name(const sw_rows *block) { decode_rows(block, type, unpack_##name); }   \
    static void int8_dots_##name(const sw_int8_dots *job) { int8_dots(job, type, unpack_##name); }
#define DECODE_ENTRY(type, name, ...) [type] = decode_##name,
#define DOTS_ENTRY(type, name, ...) [type] = int8_dots_##name,

SW_BLOCK_TYPES(KERNELS)

const sw_block_kernels BLOCK_TABLE = {.name = BLOCKS_NAME,
                                      .signed_bytes_zero = SIGNED_BYTES_ZERO,
                                      .decode = {SW_BLOCK_TYPES(DECODE_ENTRY)},
                                      .int8_dots = {SW_BLOCK_TYPES(DOTS_ENTRY)}};

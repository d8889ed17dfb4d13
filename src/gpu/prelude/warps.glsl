/* How the threads share out a tile of TILE_M rows. They work in warps of 32, whatever the size of a
 * subgroup, and a warp has 32 rows by 8 OWN_COLUMNS columns.
 *
 * Lane l has rows 8 (l % 4) on, and every eighth column from l / 4. That
 * is how mma.sync hands out its sums, if the rows come to it in the order that this gives: its
 * fragment j has lines 8 j on, and the lane gets lines 2 (l % 4) and the next of each. The function
 * is its own inverse. */
FUNCTION uint row_of_line(uint line) { return (line & ~30U) | (line & 6) << 2 | (line & 24) >> 2; }

#define WARPS_ALONG_M (TILE_M / SW_BLOCK_ROWS)
FUNCTION uint warp_row() { return thread_index() / 32 % WARPS_ALONG_M * SW_BLOCK_ROWS; }
FUNCTION uint warp_column() { return thread_index() / 32 / WARPS_ALONG_M * 8 * OWN_COLUMNS; }
FUNCTION uint own_row() { return warp_row() + thread_index() % 4 * 8; }
FUNCTION uint own_column() { return warp_column() + thread_index() % 32 / 4; }

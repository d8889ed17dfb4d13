/* How the threads share out a tile of TILE_M rows. They work in warps of 32, whatever the size of a
 * subgroup, and a warp has 32 rows by 8 OWN_COLUMNS columns. Lane l has the eight rows from
 * 8 (l % 4), and every eighth column from l / 4. */

/* mma.sync gives lane l the sums of lines 8 j + 2 (l % 4) and the next, for each fragment j. Those
 * are the lane's eight neighbouring rows if each line holds the row that this function names. The
 * permutation is its own inverse. */
FUNCTION uint row_of_line(uint line) { return (line & ~30U) | (line & 6) << 2 | (line & 24) >> 2; }

#define WARPS_ALONG_M (TILE_M / SW_BLOCK_ROWS)
FUNCTION uint warp_row() { return thread_index() / 32 % WARPS_ALONG_M * SW_BLOCK_ROWS; }
FUNCTION uint warp_column() { return thread_index() / 32 / WARPS_ALONG_M * 8 * OWN_COLUMNS; }
FUNCTION uint own_row() { return warp_row() + thread_index() % 4 * 8; }
FUNCTION uint own_column() { return warp_column() + thread_index() % 32 / 4; }

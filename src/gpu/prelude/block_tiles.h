/* Where block_tiles.glsl keeps a step of STEP_GROUPS groups in shared memory. X_GROUPS is in
 * chunks, and the later places are in words. Two spare chunks after each group put the stores of
 * eight neighbouring threads on different banks. */
#define STEP_GROUPS 4
#define W_GROUP_CHUNKS (SW_PLANES_OF_INT8 * VALUE(TILE_M) + 8 / STEP_GROUPS)
#define X_GROUP_CHUNKS (SW_PLANES_OF_INT8 * VALUE(TILE_N) + 8 / STEP_GROUPS)
#define X_GROUPS (STEP_GROUPS * W_GROUP_CHUNKS)
#define COLUMN_NUMBERS (4 * (X_GROUPS + STEP_GROUPS * X_GROUP_CHUNKS))
#define END_OF_STEP (COLUMN_NUMBERS + VALUE(TILE_N))

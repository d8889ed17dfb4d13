/* Where offset_tables.glsl keeps its tables in shared memory, in words from M_TABLE on. The table
 * of M has w's offset alone. The other two are [field][entry], and their fields are x's offset, an
 * extra word (a column's number, or a k's offset in w), and the input's coordinates. */
#define TABLE_FIELDS (2 + SW_BOUNDED_AXES)
#define N_TABLE (M_TABLE + VALUE(TILE_M))
#define COLUMN_NUMBERS (N_TABLE + VALUE(TILE_N))
#define K_TABLE (N_TABLE + TABLE_FIELDS * VALUE(TILE_N))
#define K_OFFSETS_IN_W (K_TABLE + VALUE(TILE_K))
#define END_OF_TABLES (K_TABLE + TABLE_FIELDS * VALUE(TILE_K))

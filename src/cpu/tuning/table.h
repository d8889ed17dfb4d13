/* Every number that the CPU's solvers are tuned by, for each instruction set and compute type.
 * bench/refit.py measures the machine that it runs on, and rewrites that machine's column. Until it
 * has, a column holds the values that were fitted on AMD's Zen cores.
 *
 * TILE(name, ...)        The shape of a register tile. The micro-kernels are compiled for it.
 * SIZE(name, unit, ...)  A block size, which must be a multiple of the unit. One that cuts a sum
 *                        changes the last bits of results, but never with the number of threads.
 * COST(name, ...)        A term of the estimates by which solvers are ranked, in cycles. */
#ifndef SW_CPU_TUNING_TABLE_H
#define SW_CPU_TUNING_TABLE_H

/* clang-format off */

/* Products in f32, whatever the operands are stored as. */
enum { SW_F32_GENERIC, SW_F32_AVX2, SW_F32_AVX512, SW_F32_NEON, SW_F32_COLUMNS };

#define SW_F32_TUNING(TILE, SIZE, COST) \
    /* The GEMM micro-kernel: M rows, by N in vectors. At most 8 by 4. */ \
    TILE(tile_rows, 6, 6, 6, 6) \
    TILE(tile_vectors, 2, 2, 4, 4) \
    COST(fma_latency, 4, 4, 4, 4) \
    COST(tile_overhead, 12, 12, 12, 12) \
    /* Setting up a kernel or a copy, and the least work that is worth another thread. */ \
    COST(call, 100, 100, 100, 100) \
    COST(work_per_thread, 4000, 4000, 4000, 4000) \
    /* Packing one weight, into a cache only, then to memory without a transform and with one. */ \
    COST(pack_in_cache, 0.6, 0.6, 0.6, 0.6) \
    COST(pack, 1, 1, 1, 1) \
    COST(pack_transformed, 3, 3, 3, 3) \
    /* Copying one element by itself, and one vector: straight, with a stride of 2, transposed. */ \
    COST(copy_scalar, 1.5, 1.5, 1.5, 1.5) \
    COST(copy_vector, 2, 2, 2, 2) \
    COST(copy_evens, 4, 4, 4, 4) \
    COST(copy_transposed, 5, 5, 5, 5) \
    /* Touching a cache line for the few channels that one group has in it. */ \
    COST(shared_line, 4, 4, 4, 4) \
    /* What fits in the L2 and L3 caches, and the bytes that a cycle brings from each level. */ \
    COST(l2_bytes, 5e5, 5e5, 5e5, 5e5) \
    COST(l3_bytes, 3e7, 3e7, 3e7, 3e7) \
    COST(l2_rate, 64, 64, 64, 64) \
    COST(l3_rate, 18, 18, 18, 18) \
    COST(memory_rate, 12, 12, 12, 12) \
    /* direct, im2col-gemm and implicit-gemm. A chunk of K, the window and the sums share L2. */ \
    SIZE(patch_chunk_k, 16, 576, 576, 576, 576) \
    SIZE(patch_window_floats, 1024, 65536, 65536, 65536, 65536) \
    SIZE(patch_sums_floats, 1024, 98304, 98304, 98304, 98304) \
    SIZE(patch_min_pixels, 4, 48, 48, 48, 48) \
    SIZE(direct_pixels, 16, 1536, 1536, 1536, 1536) \
    SIZE(implicit_pixels, 16, 256, 256, 256, 256) \
    /* The factor by which loads that straddle cache lines slow direct down. */ \
    COST(direct_straddling, 1.05, 1.05, 1.05, 1.05) \
    /* indirect: a block's pixels, more if it would have few products, and its window and sums. */ \
    SIZE(indirect_pixels, 16, 256, 256, 256, 256) \
    SIZE(indirect_most_pixels, 16, 1024, 1024, 1024, 1024) \
    SIZE(indirect_block_products, 1024, 1048576, 1048576, 1048576, 1048576) \
    SIZE(indirect_window_words, 1024, 49152, 49152, 49152, 49152) \
    SIZE(indirect_sums_floats, 1024, 16384, 16384, 16384, 16384) \
    /* The share of the real L2 that a block of weights may fill, and the start of each run. */ \
    SIZE(indirect_weights_percent, 1, 25, 25, 25, 25) \
    COST(indirect_run, 3, 3, 3, 3) \
    /* depthwise-in-place and grouped-in-place: the channels and the outputs of a task. */ \
    SIZE(in_place_channels, 16, 512, 512, 512, 512) \
    SIZE(in_place_outputs, 1024, 65536, 65536, 65536, 65536) \
    /* depthwise-planar, whose window should stay in L1, and depthwise-channels. */ \
    SIZE(planar_pixels, 64, 4096, 4096, 4096, 4096) \
    SIZE(planar_width, 16, 256, 256, 256, 256) \
    SIZE(planar_windows_per_task, 1, 8, 8, 8, 8) \
    SIZE(depthwise_channels, 16, 256, 256, 256, 256) \
    SIZE(depthwise_floats, 1024, 49152, 49152, 49152, 49152) \
    /* For each vector of outputs: a tap, and the rest. Then a factor for changing x's order. */ \
    COST(depthwise_tap, 0.6, 0.6, 0.6, 0.6) \
    COST(depthwise_output, 2, 2, 2, 2) \
    COST(depthwise_reordering, 1.3, 1.3, 1.3, 1.3) \
    /* grouped: the groups and floats of a block, and the start of a run of taps. */ \
    SIZE(grouped_groups, 16, 32, 32, 32, 32) \
    SIZE(grouped_floats, 1024, 24576, 24576, 24576, 24576) \
    COST(grouped_run, 12, 12, 12, 12) \
    /* winograd and fft: the window, then the tiles in a block by the size of the weights. */ \
    SIZE(tiled_window_lines, 8, 2200, 2200, 2200, 2200) \
    SIZE(tiled_min_columns, 4, 48, 48, 48, 48) \
    SIZE(tiled_medium_weight_bytes, 1000, 1000000, 1000000, 1000000, 1000000) \
    SIZE(tiled_large_weight_bytes, 1000, 8000000, 8000000, 8000000, 8000000) \
    SIZE(tiled_tiles_small, 6, 48, 48, 48, 48) \
    SIZE(tiled_tiles_medium, 6, 72, 72, 72, 72) \
    SIZE(tiled_tiles_large, 6, 96, 96, 96, 96) \
    SIZE(tiled_min_block_bytes, 1024, 262144, 262144, 262144, 262144) \
    SIZE(tiled_max_block_bytes, 1024, 5242880, 5242880, 5242880, 5242880) \
    SIZE(tiled_min_tiles_per_thread, 6, 24, 24, 24, 24) \
    /* compact-winograd: the tiles in a block, and making a vector of one point of the filters. */ \
    SIZE(compact_tiles, 6, 66, 66, 66, 66) \
    COST(compact_point, 8, 8, 8, 8) \
    /* The factor by which its short sums slow the products down. */ \
    COST(compact_products, 1.12, 1.12, 1.12, 1.12) \
    /* For each vector: one 1-D transform, and then the copy between the window and x or y. */ \
    COST(winograd_transform, 1.7, 1.7, 1.7, 1.7) \
    COST(fft_transform, 3, 3, 3, 3) \
    COST(tiled_copy_channels_last, 2.5, 2.5, 2.5, 2.5) \
    COST(tiled_copy_rows, 4, 4, 4, 4) \
    COST(tiled_copy_scattered, 24, 24, 24, 24) \
    /* Backward-weights: implicit-gemm, whose sums, window and gradient share L2, and depthwise. */ \
    SIZE(gradient_pixels, 16, 256, 256, 256, 256) \
    SIZE(gradient_window_floats, 1024, 65536, 65536, 65536, 65536) \
    SIZE(gradient_chunk_rows, 16, 432, 432, 432, 432) \
    SIZE(gradient_sums_floats, 1024, 114688, 114688, 114688, 114688) \
    SIZE(gradient_depthwise_pixels, 16, 448, 448, 448, 448) \
    SIZE(gradient_planar_groups, 16, 16, 16, 16, 16) \
    SIZE(gradient_groups, 16, 64, 64, 64, 64) \
    COST(gradient_depthwise_output, 5, 5, 5, 5) \
    /* im2col, col2im, and the outputs of a transposed convolution that no tap reaches. */ \
    SIZE(im2col_chunk_k, 16, 1024, 1024, 1024, 1024) \
    SIZE(im2col_floats, 1024, 32768, 32768, 32768, 32768) \
    SIZE(col2im_pixels, 16, 256, 256, 256, 256) \
    SIZE(col2im_channels, 16, 64, 64, 64, 64) \
    SIZE(blank_floats, 1024, 8192, 8192, 8192, 8192) \
    /* Matmuls: the elements of x that are worth sharing out, and the weights dequantized at once. */ \
    SIZE(matmul_min_shared_x, 1024, 32768, 32768, 32768, 32768) \
    SIZE(dequantized_m, 6, 12, 12, 12, 12) \
    SIZE(dequantized_k, 256, 512, 512, 512, 512) \
    COST(dequantize_vector, 2, 2, 2, 2) \
    /* dot, whose x should stay in L2, and gemm. */ \
    SIZE(dot_m, 12, 96, 96, 96, 96) \
    SIZE(dot_n, 1, 16, 16, 16, 16) \
    SIZE(dot_x_floats, 1024, 65536, 65536, 65536, 65536) \
    COST(dot_vector, 0.75, 0.75, 0.75, 0.75) \
    COST(dot_reduction, 4, 4, 4, 4) \
    COST(dot_weights_in_place, 0.5, 0.5, 0.5, 0.5) \
    SIZE(gemm_m, 12, 192, 192, 192, 192) \
    SIZE(gemm_n, 16, 128, 128, 128, 128) \
    COST(gemm_float_weights, 12, 12, 12, 12) \
    /* panel-gemm: a task's columns, those of one call, a chunk of K, and its share of the real L2. */ \
    SIZE(panel_gemm_n, 48, 528, 528, 528, 528) \
    SIZE(panel_gemm_strip, 48, 96, 96, 96, 96) \
    SIZE(panel_gemm_k, 64, 512, 512, 512, 512) \
    SIZE(panel_gemm_percent, 1, 30, 30, 30, 30) \
    COST(panel_gemm_pack, 10, 10, 10, 10) \
    /* naive: a product, an output, and an output of an op that scatters. */ \
    COST(naive_product, 4, 4, 4, 4) \
    COST(naive_output, 24, 24, 24, 24) \
    COST(naive_scattered_output, 200, 200, 200, 200)

/* Products of quantized weights and activations in 8 bits. */
enum { SW_INT8_GENERIC, SW_INT8_AVX2, SW_INT8_VNNI, SW_INT8_DOTPROD, SW_INT8_COLUMNS };

#define SW_INT8_TUNING(TILE, SIZE, COST) \
    /* The micro-kernel: M in vectors of rows (1, 2 or 4), by N columns. */ \
    TILE(tile_row_sets, 1, 1, 2, 2) \
    TILE(tile_columns, 1, 1, 4, 2) \
    /* A task's rows and columns, and the quantized x that should stay in L2. */ \
    SIZE(int8_m, 16, 256, 256, 256, 256) \
    SIZE(int8_n, 4, 64, 64, 64, 64) \
    SIZE(int8_x_bytes, 32768, 163840, 163840, 163840, 163840) \
    /* For each vector of floats' worth: products, and unpacking weights. */ \
    COST(int8_product, 0.25, 0.25, 0.25, 0.25) \
    COST(int8_unpack, 0.8, 0.8, 0.8, 0.8) \
    /* int8-gemm: a panel's rows in vectors. Then as for int8. */ \
    TILE(panel_vectors, 1, 2, 2, 2) \
    SIZE(panels_m, 32, 256, 256, 256, 256) \
    SIZE(panels_n, 4, 128, 128, 128, 128) \
    SIZE(panels_x_bytes, 32768, 262144, 262144, 262144, 262144) \
    COST(panel_product, 0.225, 0.225, 0.225, 0.225) \
    COST(panel_product_shared_scale, 0.19, 0.19, 0.19, 0.19) \
    COST(panel_unpack, 1.5, 1.5, 1.6, 1.3)

/* clang-format on */

/* For a file that compiles micro-kernels and has defined TUNING_COLUMN: declares each TILE row as a
 * constant of that name. */
#define SW_TILE_CONSTANTS(TABLE) enum { TABLE(SW_TILE_CONSTANT, SW_SKIP_ROW, SW_SKIP_ROW) }
#define SW_TILE_CONSTANT(name, a, b, c, d) name = SW_PICK_COLUMN(TUNING_COLUMN, a, b, c, d),
#define SW_PICK_COLUMN(column, a, b, c, d)                                                         \
    (((column) == 0) * (a) + ((column) == 1) * (b) + ((column) == 2) * (c) + ((column) == 3) * (d))
#define SW_SKIP_ROW(...)

#endif

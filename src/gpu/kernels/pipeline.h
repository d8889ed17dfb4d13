/* How CUDA's pipelined kernel lays out shared memory, in words. The planner reads this too. */
#ifndef SW_GPU_PIPELINE_H
#define SW_GPU_PIPELINE_H

/* A stage has a line for each row and column of a tile, and a line has four chunks of 16 bytes. A
 * fifth, unused, puts any eight neighbouring lines on different banks. */
#define SW_STAGES 3
#define SW_LINE_CHUNKS 4
#define SW_LINE_PITCH 20
#define SW_TERM_NOTE_WORDS (5 * 32)
#define SW_LINE_NOTE_WORDS 6

/* While it multiplies, and then while it writes the sums out. */
#define SW_STAGE_WORDS(rows, columns) (((rows) + (columns)) * SW_LINE_PITCH)
#define SW_PIPELINE_WORDS(rows, columns)                                                           \
    (SW_STAGES * SW_STAGE_WORDS(rows, columns) + 2 * SW_TERM_NOTE_WORDS)
#define SW_OUTPUT_WORDS(rows, columns)                                                             \
    ((rows) * ((columns) + 1) + SW_LINE_NOTE_WORDS * ((rows) + (columns)))

/* What it multiplies is SW_GPU_F32, SW_GPU_F16, SW_GPU_BF16 or this. */
#define SW_GPU_TF32 253

#endif

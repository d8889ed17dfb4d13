/* A problem in the one form that GPU kernels have. gpu/kernels/parameters.h explains the words. */
#ifndef SW_GPU_CONTRACTION_H
#define SW_GPU_CONTRACTION_H

#include "core/conv.h"
#include "gpu/launch.h"

typedef struct {
    int64_t extent, step[SW_TRACKS];
} sw_gpu_axis;

/* Two of the group axes are set aside. */
enum { SW_EXPERT_AXIS = 2, SW_SLICE_AXIS = 3 };

/* An address is its track plus each window's coordinate times window_stride. x has the windows that
 * it is read in, and y and the residual have those that outputs land in. */
typedef struct {
    sw_gpu_axis axis[SW_INDICES][SW_INDEX_AXES];
    int64_t start[SW_TRACKS], limit[SW_TRACKS];
    int64_t window_stride[SW_GPU_OPERANDS][SW_WINDOWS];
    uint32_t type[SW_GPU_OPERANDS]; /* an sw_type, or SW_GPU_ABSENT */
    sw_source source[SW_GPU_OPERANDS];
    int64_t block_step;    /* a quantized w moves by this, and not with the terms */
    int64_t skipped_terms; /* of its block, where a piece is less than one */
    int64_t experts, first_expert;
    bool integer, adds_to_y;
    sw_activation activation;
    float clamp_min, clamp_max;
} sw_contraction;

typedef struct {
    int64_t low, high; /* both included */
} sw_range;

static inline bool sw_has(const sw_contraction *c, int operand) {
    return c->type[operand] != SW_GPU_ABSENT;
}
static inline bool sw_has_blocks(const sw_contraction *c) {
    return sw_has(c, SW_AT_W) && c->type[SW_AT_W] >= SW_Q4_0;
}
static inline int sw_first_window(int operand) {
    return operand == SW_AT_X ? SW_AT_READ : SW_AT_LAND;
}

/* One output, one term, and no operands. */
sw_contraction sw_blank_contraction(void);

int64_t sw_count(const sw_contraction *c, int index);
int64_t sw_outputs_of(const sw_contraction *c);
sw_range sw_track_range(const sw_contraction *c, int track);

/* The coordinates that occur inside a window. Empty if high is below low. */
sw_range sw_window_range(const sw_contraction *c, int track);
bool sw_misses_windows(const sw_contraction *c, int first_window);

/* The bytes of an operand that are touched, and how many of them one axis accounts for. */
sw_range sw_span(const sw_contraction *c, int operand);
int64_t sw_reach(const sw_contraction *c, int operand, int index, int axis);

void sw_narrow_axis(sw_contraction *c, int index, int axis, int64_t first, int64_t end);
void sw_clear_track(sw_contraction *c, int track);
void sw_clear_windows(sw_contraction *c, int first_window);
void sw_drop_operand(sw_contraction *c, int operand);
void sw_clear_terms(sw_contraction *c);

#endif

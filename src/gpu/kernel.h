/* A general GPU kernel as the planner sees it, and what such kernels share on the host. */
#ifndef SW_GPU_KERNEL_H
#define SW_GPU_KERNEL_H

#include "gpu/contraction.h"
#include "gpu/device.h"

typedef struct sw_gpu_kernel sw_gpu_kernel;

/* A kernel and its sizes. The first of those is its threads. */
typedef struct {
    const sw_gpu_kernel *kernel;
    uint32_t config[SW_CONFIG_WORDS];
} sw_gpu_method;

typedef struct {
    double instructions; /* of one thread, roughly */
    double busy_share;   /* of the workgroups: those that have any work */
    uint32_t k_unit;     /* each split of K must begin at a multiple of this */
} sw_gpu_schedule;

struct sw_gpu_kernel {
    const sw_gpu_code *code;
    /* Optional. The reason to decline a problem, or NULL. It may adapt the config to the problem,
     * and sets the plan's roundings. */
    const char *(*check)(sw_plan *plan, uint32_t *config);
    uint32_t (*shared_words)(const uint32_t *config); /* optional */
    double (*threads_per_output)(const uint32_t *config);
    /* Sets the grid of an encoded launch. It may adapt the launch's config, and set its own
     * parameters. */
    sw_gpu_schedule (*schedule)(sw_launch *launch, const sw_gpu_limits *limits);
    /* The K of one split. The upper limit keeps a launch short, and within the 65,535 turns of all
     * its loops after which Mesa's software device stops a shader. */
    int64_t min_k, max_k;
    /* Optional. Adds the launches that put an operand into the kernel's own form, and changes the
     * contraction and the views to read that. */
    sw_status (*prepare)(sw_plan *plan, sw_contraction *c, sw_views *views, const uint32_t *config,
                         sw_error *error);
    /* Optional. Runs before `schedule`, on a piece that has been cut to size and encoded. It may
     * set the launch's shared memory, and returns the reason to decline, or NULL. */
    const char *(*lay_out)(const sw_contraction *c, sw_launch *launch, const sw_gpu_limits *limits);
    bool packs_weights; /* `prepare` does, so they need no dense copy */
};

/* The plan function of every solver whose variant is an sw_gpu_method. */
sw_status sw_plan_contractions(sw_plan *plan, sw_error *error);

#define SW_GPU_SOLVER(name, ops, method)                                                           \
    { name, ops, false, false, sw_plan_contractions, NULL, &(method), NULL }
#define SW_GPU_SOLVER_TO_PROVE(name, ops, method)                                                  \
    { name, ops, false, true, sw_plan_contractions, NULL, &(method), NULL }

/* Other kernels leave two jobs to these: the reduction of split-K, and a bias's gradient. */
extern const sw_gpu_method sw_plain_method, sw_gemv_method;

/* Rough instructions to decompose an index, and to finish an output. */
#define SW_DECOMPOSE_COST 40.0
#define SW_EPILOGUE_COST 60.0

enum { SW_USUAL_K_UNIT = 32 }; /* a multiple of every kernel's step along K */

static inline uint32_t sw_size_of(const sw_launch *launch, int dimension) {
    return launch->parameters.contraction.dimension[dimension].size;
}

static inline uint32_t sw_tiles_of(uint32_t size, uint32_t tile) {
    return (size + tile - 1) / tile;
}

/* A workgroup for each combination of four numbers, the first the fastest. */
void sw_set_grid(sw_launch *launch, uint32_t first, uint32_t second, uint32_t third, uint32_t last);

/* A thread for each entry of the batch, each row and each of `columns`. */
void sw_set_grid_of_threads(sw_launch *launch, uint32_t columns);

/* For a kernel whose config begins with its threads, TILE_M and TILE_N. */
double sw_threads_per_tile_output(const uint32_t *config);

/* How many of a method's threads fill the device. A thread with many independent sums hides latency
 * by itself, so fewer of those are enough. */
double sw_fewest_threads(const sw_gpu_limits *limits, const sw_gpu_method *method);

/* A workgroup for each tile, as prelude/tiles.glsl reads them. Returns the largest share of them
 * that can have work. */
double sw_set_grid_of_tiles(sw_launch *launch, uint32_t tile_m, uint32_t tile_n);

/* Allows SW_WIDE for an operand if a dimension begins with contiguous runs of whole chunks, in
 * multiples of `elements`. Returns whether it does. */
bool sw_allow_chunks(sw_launch *launch, int operand, int dimension, uint32_t elements);

/* The same for y and the residual, as prelude/columns.glsl needs them. */
void sw_allow_wide_epilogue(sw_launch *launch);

/* Matrix units take the operands' own type if x and w share one of the `allowed` ones, which are
 * SW_POLICY_ bits. Otherwise they take the first of those that the policy permits, and this sets
 * the plan's roundings. Returns the reason to decline, or NULL. */
const char *sw_choose_element(sw_plan *plan, uint32_t allowed, uint32_t *element);

/* The products of an element that a thread does in the time of one instruction. */
double sw_rate_of(const sw_gpu_limits *limits, uint32_t element);

/* The N that shares one matrix of weights, or for a matmul-id its mean. */
int64_t sw_columns_per_matrix(const sw_problem_desc *problem);

/* Above this N, a problem is for a tiled kernel and not for the GEMV. */
enum { SW_MAX_GEMV_COLUMNS = 64 };

/* The reason to decline a tile of `tile_m` rows that would be mostly empty, or NULL. The smallest
 * tile of a family declines only what another kernel is sure to take. */
const char *sw_check_tile_is_filled(const sw_problem_desc *problem, uint32_t tile_m, bool smallest);

#endif

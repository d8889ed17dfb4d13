#include "gpu/halo_filters.h"

#include "gpu/cut.h"
#include "solver/children.h"

/* Packing pads a group to 32 rows and a whole slab. Within MAX_IDLE_WEIGHTS, that cannot matter. */
enum { MAX_IDLE_WEIGHTS = 1 << 16, MAX_PADDED_FOR_A_WEIGHT = 32 };

static uint32_t slab_channels(const uint32_t *config) {
    return 8 * SW_VALUES_IN_WORD(config[SW_HALO_ELEMENT]);
}

const char *sw_check_halo_tile(sw_plan *plan, uint32_t *config) {
    const sw_problem_desc *p = &plan->problem;
    const char *reason = sw_check_halo(p);
    if (reason) return reason;
    const double padded = (double)sw_round_up(p->out_channels, SW_BLOCK_ROWS) *
                          (double)sw_round_up(p->in_channels, slab_channels(config));
    if (padded * (double)p->groups * (double)p->taps > MAX_IDLE_WEIGHTS &&
        padded > MAX_PADDED_FOR_A_WEIGHT * (double)p->out_channels * (double)p->in_channels)
        return "a group has too few channels for this tile";
    return sw_check_tile_is_filled(p, config[SW_HALO_TILE_M],
                                   config[SW_HALO_TILE_M] == SW_BLOCK_ROWS);
}

typedef struct {
    sw_contraction contraction;
    sw_gpu_method method;
} packing;

static sw_status plan_packing(sw_plan *plan, sw_error *error) {
    const packing *p = plan->argument;
    const sw_views views = sw_own_views();
    return sw_add_launches(plan, &p->contraction, &views, &p->method, error);
}

static int64_t turns_of(const sw_contraction *c, const uint32_t *config) {
    return sw_ceil_div(c->axis[SW_GEMM_K][0].extent, slab_channels(config)) *
           c->axis[SW_GEMM_K][SW_D].extent;
}

/* Into the packed weights if the plan has them, and else into the workspace on every run. */
sw_status sw_pack_filters(sw_plan *plan, sw_contraction *c, sw_views *views, const uint32_t *config,
                          sw_error *error) {
    static const sw_solver solver = {.name = "pack-filters", .plan = plan_packing};
    const uint32_t element = config[SW_HALO_ELEMENT];
    const int64_t step_bytes = (int64_t)SW_PARTS(element) * SW_STEP_BYTES,
                  taps = c->axis[SW_GEMM_K][SW_H].extent * c->axis[SW_GEMM_K][SW_W].extent,
                  blocks = sw_ceil_div(sw_size_along(c, SW_GEMM_M), SW_BLOCK_ROWS),
                  group_bytes =
                      sw_times(sw_times(blocks, turns_of(c, config)), sw_times(taps, step_bytes));
    /* Kernels fetch a step ahead, and so read one past the last. */
    const int64_t bytes = sw_plus(sw_times(group_bytes, c->axis[SW_BATCH][0].extent), step_bytes);
    if (bytes >= SW_TOO_LARGE)
        return SW_FAIL(error, SW_UNSUPPORTED, "the packed weights would not fit in memory");
    sw_keep_window(c);
    c->whole[SW_GEMM_M] = true;

    packing p = {*c, sw_pack_filters_method};
    p.method.config[1] = element;
    p.method.config[2] = config[SW_HALO_ORDER];
    sw_drop_output(&p.contraction);
    sw_clear_bounds(&p.contraction, SW_AT_INPUT);
    sw_drop_operand(&p.contraction, SW_AT_X);
    for (int a = 0; a < SW_DIMENSION_AXES; a++) p.contraction.axis[SW_GEMM_N][a].extent = 1;
    sw_replace_operand(&p.contraction, SW_AT_Y, group_bytes);
    sw_replace_operand(c, SW_AT_W, group_bytes + step_bytes);
    p.contraction.axis[SW_BATCH][0].step[SW_AT_Y] = c->axis[SW_BATCH][0].step[SW_AT_W] =
        group_bytes;

    sw_child_request request = {.problem = &plan->problem,
                                .solver = &solver,
                                .argument = &p,
                                .views = *views,
                                .packs = plan->prepacked};
    views->of[SW_BUFFER_W] = request.views.of[SW_BUFFER_Y] =
        plan->prepacked ? sw_reserve_packed(plan, bytes) : sw_reserve_temporary(plan, bytes);
    plan->format = sw_hash_number(plan->format, element);
    return sw_add_child(plan, &request, error);
}

const char *sw_lay_out_halo(const sw_contraction *c, sw_launch *launch,
                            const sw_gpu_limits *limits) {
    return sw_lay_out_patch(c, launch, limits, sw_slot_chunks(launch->config), 0);
}

sw_gpu_schedule sw_schedule_halo(sw_launch *launch, const sw_gpu_limits *limits) {
    sw_contraction_parameters *p = &launch->parameters.contraction;
    sw_halo_parameters *halo = &launch->parameters.halo;
    const uint32_t *config = launch->config, slab = slab_channels(config);
    const sw_axis_parameters *k = p->dimension[SW_GEMM_K].axis;
    halo->turns = sw_tiles_of(k[0].extent.value, slab) * k[SW_D].extent.value;
    p->k_per_split = sw_tiles_of(halo->turns, p->splits);
    launch->operand[SW_AT_W].wide = SW_CHUNK_BYTES;

    sw_patch_cost patch = sw_schedule_patch(launch, limits, SW_GEMM_K, slab);
    /* CUDA has compiled no loop for other types of x, and loads them as it does unaligned ones. */
    const uint32_t x = p->spec[SW_AT_X];
    if (limits->features & SW_HAS_ASYNC_COPIES && x != SW_GPU_F32 && x != config[SW_HALO_ELEMENT])
        patch.loading =
            (double)halo->slots / config[SW_HALO_THREADS] * slab * 2 * limits->load_cost;
    const double outputs = 1 / sw_threads_per_tile_output(config);
    const double step =
        outputs * slab / sw_rate_of(limits, config[SW_HALO_ELEMENT]) + 2 * limits->load_cost;
    return (sw_gpu_schedule){patch.listing + outputs * SW_EPILOGUE_COST / 4 +
                                 p->k_per_split * (patch.loading + halo->taps * step),
                             1, 1};
}

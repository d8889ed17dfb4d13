#include "gpu/columns.h"

#include "core/types.h"
#include "gpu/cut.h"
#include "solver/children.h"

static int64_t bytes_of_group(uint32_t form) {
    return form == SW_GPU_I8 ? SW_PLANES_OF_INT8 * SW_CHUNK_BYTES : SW_GROUP * SW_CODE_BYTES(form);
}

sw_status sw_prepare_columns(sw_plan *plan, sw_contraction *c, sw_views *views, uint32_t form,
                             sw_error *error) {
    if (sw_has_padding(c) || c->axis[SW_GEMM_K][0].extent % SW_GROUP)
        return SW_FAIL(error, SW_UNSUPPORTED,
                       "to be converted, x must have no padding, and K be a multiple of 32");
    int64_t bytes = sw_times(c->axis[SW_GEMM_K][0].extent / SW_GROUP, bytes_of_group(form));
    c->whole[SW_GEMM_K] = true;
    sw_contraction preparing = *c;
    sw_drop_output(&preparing);
    sw_drop_operand(&preparing, SW_AT_W);
    sw_drop_operand(&preparing, SW_AT_IDS);
    sw_replace_operand(&preparing, SW_AT_Y, bytes);
    sw_replace_operand(c, SW_AT_X, bytes);
    sw_clear_bounds(c, SW_AT_INPUT);
    /* A column that x only repeats, as it may for each of a token's experts, is prepared once. */
    for (int d = SW_GEMM_N; d >= SW_BATCH; d--)
        for (int a = SW_DIMENSION_AXES - 1; a >= 0; a--) {
            sw_gpu_axis *axis = &preparing.axis[d][a];
            bool moves = axis->step[SW_AT_X] != 0;
            for (int i = SW_AT_INPUT; i < SW_AT_OUTPUT; i++) moves |= axis->step[i] != 0;
            if (!moves) axis->extent = 1;
            if (axis->extent == 1) continue;
            axis->step[SW_AT_Y] = c->axis[d][a].step[SW_AT_X] = bytes;
            bytes = sw_times(bytes, axis->extent);
        }
    if (form == SW_GPU_F16 || form == SW_GPU_BF16) {
        c->type[SW_AT_X] = form == SW_GPU_F16 ? SW_F16 : SW_BF16;
        c->inner_bytes[SW_AT_X] = 0;
        c->axis[SW_GEMM_K][0].step[SW_AT_X] = SW_CODE_BYTES(form);
    }
    if (bytes >= SW_TOO_LARGE)
        return SW_FAIL(error, SW_UNSUPPORTED, "the workspace would not fit in memory");
    sw_views own = *views;
    views->of[SW_BUFFER_X] = own.of[SW_BUFFER_Y] = sw_reserve_temporary(plan, bytes);
    sw_gpu_method method = sw_prepare_columns_method;
    method.config[1] = form;
    return sw_add_launches(plan, &preparing, &own, &method, error);
}

const char *sw_check_int8(sw_plan *plan) {
    const sw_problem_desc *problem = &plan->problem;
    const uint32_t flags = (uint32_t)sw_traits_of(problem->w.type).flags;
    if (!(sw_limits_of(plan)->features & SW_HAS_DOT_PRODUCT))
        return "integer dot products are not available";
    if (!(flags & SW_QUANTIZED) || flags & SW_ROTATED)
        return "w must be quantized, and not rotated";
    if (!(problem->policy & SW_POLICY_INT8)) return "the policy must allow int8";
    plan->roundings = SW_POLICY_INT8;
    return NULL;
}

void sw_allow_wide_blocks(sw_launch *launch) {
    const sw_contraction_parameters *p = &launch->parameters.contraction;
    sw_binding *w = &launch->operand[SW_AT_W];
    const uint32_t alignment = SW_BLOCK_ALIGNMENT(SW_CODE_BYTES(p->spec[SW_AT_W]));
    uint32_t steps = (uint32_t)(w->start - (uint64_t)w->low) | p->block_step | p->experts.w_step;
    for (int d = 0; d < SW_DIMENSIONS; d++)
        for (int a = 0; a < SW_DIMENSION_AXES; a++) steps |= p->dimension[d].axis[a].step[SW_AT_W];
    w->wide = steps % alignment ? 0 : alignment < 4 ? 4 : alignment;
}

double sw_decoding_cost(const sw_launch *launch, const sw_gpu_limits *limits) {
    const bool looks_up = SW_CODE_HAS(launch->parameters.contraction.spec[SW_AT_W], SW_CODEBOOK);
    return (looks_up ? 100 : 30) + limits->load_cost * (looks_up ? 8 : 4);
}

const char *sw_check_int8_tile(sw_plan *plan, uint32_t *config) {
    const char *reason = sw_check_int8(plan);
    return reason ? reason : sw_check_tile_is_filled(&plan->problem, config[1], false);
}

sw_status sw_quantize_columns(sw_plan *plan, sw_contraction *c, sw_views *views,
                              const uint32_t *config, sw_error *error) {
    (void)config;
    return sw_prepare_columns(plan, c, views, SW_GPU_I8, error);
}

/* Each output's integer sum over a group takes two more instructions to scale. */
sw_gpu_schedule sw_schedule_int8_tiles(sw_launch *launch, const sw_gpu_limits *limits,
                                       double rate) {
    const uint32_t threads = launch->config[0], tile_m = launch->config[1],
                   tile_n = launch->config[2];
    sw_allow_wide_blocks(launch);
    sw_allow_wide_epilogue(launch);
    const double outputs = (double)tile_m * tile_n / threads,
                 loading = (sw_decoding_cost(launch, limits) * tile_m +
                            SW_PLANES_OF_INT8 * limits->load_cost * tile_n) /
                           threads,
                 groups = sw_tiles_of(launch->parameters.contraction.k_per_split, SW_GROUP);
    return (sw_gpu_schedule){outputs * SW_EPILOGUE_COST / 4 +
                                 groups * (outputs * (SW_GROUP / rate + 2) + loading),
                             sw_set_grid_of_tiles(launch, tile_m, tile_n), 4 * SW_GROUP};
}

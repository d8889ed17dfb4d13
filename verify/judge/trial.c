#include "judge/trial.h"

#include <stdlib.h>

#include "judge/block_data.h"
#include "judge/factor_data.h"

enum { LARGEST_INTEGER = 4, MAX_EPILOGUE_SUM = 2 * LARGEST_INTEGER };
enum { ROUNDED_TOGETHER = 32, MEAN_OF_8_BIT_PROOF = 7, LONGEST_ROUNDED_TOGETHER = 256 };

recipe exact_recipe(const swb_problem *p, swb_precision sums) {
    int64_t bits = smaller(format_of_precision(sums).bits, 22);
    /* A checksum cannot match outputs that were rounded, so the sums must also fit y's type. */
    if (is_worth_sampling(p)) bits = smaller(bits, format_of(p->operand[SWB_Y].type).bits);
    return (recipe){.exact_limit = INT64_C(1) << bits};
}

double output_unit(const call *c) { return ldexp(1, c->x_scale + c->w_scale); }

static double scale_of(const call *c, int operand) {
    return operand == SWB_X   ? ldexp(1, c->x_scale)
           : operand == SWB_W ? ldexp(1, c->w_scale)
                              : output_unit(c);
}

static void draw_integers(const trial *t, int operand, uint64_t seed, double *values,
                          int64_t count) {
    const swb_problem *p = &t->call.problem;
    int64_t budget = t->recipe.exact_limit - MAX_EPILOGUE_SUM, terms = terms_per_output(p);
    uint64_t largest = LARGEST_INTEGER, kept = UINT32_MAX;
    while (largest > 1 && terms > budget / (int64_t)(largest * largest)) largest /= 2;
    if (terms > budget && operand == (has_weights(p) ? SWB_W : SWB_X))
        kept = kept / 2 * (uint64_t)budget / (uint64_t)terms;
    double scale = scale_of(&t->call, operand);
    const bool is_unsigned = p->operand[operand].type == SWB_U8;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = random_at(seed, (uint64_t)i);
        int size = bits >> 32 > kept ? 0 : (int)(bits & (largest - 1)) + 1;
        values[i] = scale * (is_unsigned ? size : size * ((int)(bits >> 7 & 2) - 1));
    }
}

static void draw_reals(const trial *t, int operand, uint64_t seed, double *values, int64_t count) {
    const number_format kept = {operand <= SWB_W ? t->recipe.bits[operand] : 0, 0x1p-10, 1};
    double scale = scale_of(&t->call, operand);
    for (int64_t i = 0; i < count; i++) {
        double value = (double)(int64_t)random_at(seed, (uint64_t)i) * 0x1p-63;
        values[i] = scale * (kept.bits ? round_to(kept, value) : value);
    }
}

/* The whole range of 8 bits, with half of the values at its ends, and w thinned where a sum could
 * leave 32 bits. */
static void draw_bytes(const trial *t, int operand, uint64_t seed, double *values, int64_t count) {
    const swb_problem *p = &t->call.problem;
    const swb_type type = p->operand[operand].type == SWB_U8 ? SWB_U8 : SWB_I8;
    const double kept = operand == SWB_W ? 0x1p30 / (255.0 * 255) / (double)terms_per_output(p) : 1;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = random_at(seed, (uint64_t)i),
                 above = bits >> 8 & 1 ? (bits & 1) * 255 : bits & 255;
        values[i] =
            (double)(bits >> 32) * 0x1p-32 < kept ? lowest_integer(type) + (double)above : 0;
    }
}

/* The x that goes with quantized weights. Each run of 32 values holds a 127, so its scale is 1 and
 * quantizing it to 8 bits changes nothing. */
static void draw_8_bit_proof(const trial *t, uint64_t seed, double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = random_at(seed, (uint64_t)i);
        bool largest = random_at(~seed, (uint64_t)i / ROUNDED_TOGETHER) % ROUNDED_TOGETHER ==
                       (uint64_t)i % ROUNDED_TOGETHER;
        values[i] =
            scale_of(&t->call, SWB_X) *
            (largest || t->call.data == DATA_EXTREME ? 127 : (double)(bits % LARGEST_INTEGER + 1)) *
            (bits >> 8 & 1 ? 1 : -1);
    }
}

/* Gives x or a float w the zeros or the signs that the kind of data asks for. */
static void shape_input(const trial *t, int operand, uint64_t seed, double *values, int64_t count) {
    const data_kind kind = t->call.data;
    const swb_tensor *tensor = &t->call.problem.operand[operand];
    const int64_t row = has_window(&t->call.problem) ? count : tensor_row_length(tensor);
    /* Whole blocks of x are zero, in both of the sizes that share a scale. */
    for (int64_t i = 0; i < count && kind == DATA_ZEROS && operand == SWB_X; i++)
        if (random_at(~seed, (uint64_t)i / ROUNDED_TOGETHER) % 4 == 0 ||
            i / LONGEST_ROUNDED_TOGETHER % 3 == 1)
            values[i] = 0;
    if (is_integer(tensor->type) || kind == DATA_ZEROS) return;
    for (int64_t i = 0; i < count; i++) {
        if (kind == DATA_EXTREME)
            values[i] = copysign(values[i], operand == SWB_X && i / row % 2 ? -1 : 1);
        else if (operand == SWB_X) values[i] = copysign(values[i], kind == DATA_NEGATIVE ? -1 : 1);
    }
}

/* A token's experts differ, as far as there are enough. */
static void draw_ids(const swb_problem *p, uint64_t seed, double *values) {
    const int64_t experts = p->operand[SWB_W].extent[0], *extent = p->operand[SWB_IDS].extent;
    int64_t *order = allocate(experts, sizeof *order);
    generator g = {.seed = seed};
    for (int64_t i = 0; i < experts; i++) order[i] = i;
    for (int64_t i = 0; i < extent[0] * extent[1]; i++) {
        /* This is one step of a Fisher-Yates shuffle, which starts again with each token. */
        const int64_t slot = i % extent[1] % experts, other = draw(&g, slot, experts - 1);
        const int64_t chosen = order[other];
        order[other] = order[slot];
        order[slot] = chosen;
        values[i] = (double)chosen;
    }
    free(order);
}

static void draw_operand(trial *t, int operand, uint64_t seed) {
    const swb_problem *p = &t->call.problem;
    const swb_tensor *tensor = &p->operand[operand];
    const int64_t count = tensor_elements(tensor), limit = t->recipe.exact_limit;
    double *values = t->values[operand] = reallocate(NULL, count, sizeof(double));
    const data_kind kind = t->call.data;
    if (operand == SWB_IDS) draw_ids(p, seed, values);
    else if (operand >= SWB_SCALE) draw_factors(t, (swb_operand)operand, seed, values, count);
    else if (is_quantized(tensor->type))
        t->blocks = draw_blocks(&t->call, seed,
                                (double)limit / (kind == DATA_EXTREME ? 63 : MEAN_OF_8_BIT_PROOF));
    else if (limit && operand == SWB_X && is_quantized(p->operand[SWB_W].type))
        draw_8_bit_proof(t, seed, values, count);
    else if (limit) draw_integers(t, operand, seed, values, count);
    else if (is_integer(p->operand[SWB_X].type)) draw_bytes(t, operand, seed, values, count);
    else draw_reals(t, operand, seed, values, count);
    if (operand == SWB_BIAS || operand == SWB_RESIDUAL) {
        const double unit = unit_of_addends(t, (swb_operand)operand);
        for (int64_t i = 0; i < count && unit != 1; i++) values[i] *= unit;
    }
    if (kind == DATA_SAME_IDS) {
        for (int64_t i = 1; i < count && operand == SWB_IDS; i++) values[i] = values[0];
    } else if (kind && operand <= SWB_W && !is_quantized(tensor->type)) {
        shape_input(t, operand, seed, values, count);
    }
}

void begin_trial(trial *t, const call *c, recipe r) {
    *t = (trial){.call = *c, .recipe = r, .workspace = r.exact_limit ? FILL_NAN : FILL_FINITE};
}

void make_trial(trial *t, const call *c, recipe r) {
    begin_trial(t, c, r);
    t->varied = true;
    for (int o = 0; o < OPERAND_COUNT; o++) {
        const swb_tensor *tensor = &c->problem.operand[o];
        if (is_output(&c->problem, o) || !tensor->rank) continue;
        draw_operand(t, o, random_at(c->seed, (uint64_t)o * 2 + !r.exact_limit));
        t->varied &= tensor_nests(tensor);
    }
    finish_trial(t);
}

void refill(trial *t, swb_operand operand, fill inside, fill guards) {
    const swb_problem *p = &t->call.problem;
    const double *values = t->values[operand == SWB_Y && p->residual_is_y ? SWB_RESIDUAL : operand];
    snapshot_free(&t->snapshots[operand]);
    t->snapshots[operand] = snapshot_for(&p->operand[operand], guard_of(&t->call), inside, guards);
    if (operand == SWB_W && t->blocks)
        snapshot_write_blocks(&t->snapshots[operand], &p->operand[operand], t->blocks);
    else if (values) snapshot_write(&t->snapshots[operand], &p->operand[operand], values);
}

void finish_trial(trial *t) {
    const swb_problem *p = &t->call.problem;
    for (int o = 0; o < OPERAND_COUNT; o++) {
        if (has_allocation(p, o) && !t->snapshots[o].count)
            refill(t, (swb_operand)o, t->workspace, t->workspace);
        /* The values are read back from the bytes, because storing rounds them and overlapping
         * elements overwrite each other. */
        if (t->values[o])
            snapshot_read(&t->snapshots[has_allocation(p, o) ? o : SWB_Y], &p->operand[o],
                          tensor_origin(&p->operand[o]), t->values[o]);
    }
    oracle_inputs in = inputs_of(t);
    bool sample = !t->recipe.complete && t->varied && is_worth_sampling(p);
    t->expected =
        sample ? expect_sample(&in, t->call.seed, t->recipe.exact_limit != 0) : expect_all(&in);
}

oracle_inputs inputs_of(const trial *t) {
    oracle_inputs in = {.definition = op_of(&t->call.problem)->oracle, .problem = &t->call.problem};
    for (int o = 0; o < OPERAND_COUNT; o++) in.values[o] = t->values[o];
    return in;
}

void free_trial(trial *t) {
    for (int o = 0; o < OPERAND_COUNT; o++) {
        free(t->values[o]);
        snapshot_free(&t->snapshots[o]);
    }
    free(t->blocks);
    free_expectation(&t->expected);
    *t = (trial){0};
}

double bytes_to_check(const call *c) {
    /* Two trials are held at once; y also has its expectation and its copy after the run. */
    double bytes = 0;
    for (int o = 0; o < OPERAND_COUNT; o++) {
        const swb_tensor *t = &c->problem.operand[o];
        if (!t->rank) continue;
        double numbers = o != SWB_Y ? 2 : is_worth_sampling(&c->problem) ? 1 : 5;
        bytes += numbers * 8 * (double)tensor_elements(t) +
                 (o == SWB_Y ? 4 : 3) * (double)watched_bytes(t);
    }
    return bytes;
}

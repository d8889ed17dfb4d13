#include "judge/bounds.h"

#include <stdlib.h>

#include "judge/block_data.h"
#include "oracle/number.h"

/* In units of roundoff, against the largest |x| times the filter's 2-norm. */
#define TRANSFORM_TYPICAL 256.0
#define NARROW_TRANSFORM_TYPICAL 4.0 /* nobody runs large Winograd tiles on 11 bits */
#define TRANSFORM_WORST_OVER_TYPICAL 16.0
/* Against the largest |x| times a row's 2-norm. Rounding to steps of 1/127 leaves an RMS of 1/440.
 */
#define WORST_OF_8_BITS (1.15 / 254) /* with room for a scale in f16 */
#define TYPICAL_OF_8_BITS (1.0 / 160)
/* FP4's widest step is a third of its largest value, and a scale that is a power of two may clip a
 * quarter off. FP8 keeps four significant bits. */
#define WORST_OF_FP4 (1.15 / 4)
#define TYPICAL_OF_FP4 (1.0 / 6)
#define WORST_OF_FP8 (1.15 / 16)
#define TYPICAL_OF_FP8 (1.0 / 24)
/* Independent roundings of n partial sums, none above m, stay within this many times sqrt(n) u m.
 * That is seven standard deviations of their worst order (Higham and Mary's probabilistic bound).
 */
#define DEVIATIONS 4.0
#define MAX_ROUNDINGS_INDEPENDENT 0.05 /* n u; beyond it small terms are lost one way */
/* An assumed transform may not take more than this share of an output's usual size. */
#define MAX_SPREAD 0.125

enum { SMALLEST_BLOCK_SCALE = -6, LARGEST_BLOCK_SCALE = 15 }; /* of x, as powers of two */

static double quantum(number_format format) { return format.smallest_normal * roundoff(format); }

/* A rotation, and a scale that a block shares, spread rounding along a row. */
static void allow_for_blocks(bounds *b, const trial *t, arithmetic declared, double terms) {
    const bool inexact = !has_exact_blocks(t->call.problem.operand[SWB_W].type);
    const bool fp4 = declared.x_float_bits == 4, fp8 = declared.x_float_bits == 8;
    const double typical = fp4   ? TYPICAL_OF_FP4
                           : fp8 ? TYPICAL_OF_FP8
                                 : declared.x_in_8_bits * TYPICAL_OF_8_BITS;
    const double worst = fp4   ? WORST_OF_FP4
                         : fp8 ? WORST_OF_FP8
                               : declared.x_in_8_bits * WORST_OF_8_BITS;
    if ((!inexact && worst == 0) || terms == 0 || !tensor_elements(&t->call.problem.operand[SWB_Y]))
        return;
    const double decoding = inexact ? (8 + 4 * sqrt(terms)) * roundoff(format_of(SWB_F32)) : 0;
    b->typical.per_neighbourhood = decoding + typical;
    b->each.per_neighbourhood = TRANSFORM_WORST_OVER_TYPICAL * decoding + worst * sqrt(terms);
    b->spread = measure_spread(t, false);
}

/* A kernel may multiply by the codes, and take the zero point's share off the sum afterwards. Where
 * a row's weights are all zero, that leaves a rounding in an output whose own terms allow none. */
static void allow_for_zero_point(bounds *b, const trial *t, double terms) {
    const swb_tensor *operands = t->call.problem.operand;
    const double x = largest_of(t->values[SWB_X], tensor_elements(&operands[SWB_X]));
    const double w = fmax(largest_of(t->values[SWB_W], tensor_elements(&operands[SWB_W])),
                          t->given ? 0 : ldexp(1, t->call.w_scale));
    if (isfinite(x * w)) b->of_zero_row = terms * roundoff(format_of(SWB_F32)) * x * w;
}

/* Whether the exact data's products are exact in this arithmetic. */
static bool survives(const trial *t, arithmetic declared) {
    const swb_type weights = t->call.problem.operand[SWB_W].type;
    if (declared.x_float_bits) return false;
    if (!is_quantized(weights)) return !declared.x_in_8_bits;
    return has_exact_blocks(weights) && declared.operands == SWB_AS_F32 &&
           (t->varied || !declared.x_in_8_bits);
}

static void allow_for_operands(bounds *b, const trial *t, swb_precision operands, double terms) {
    const swb_problem *p = &t->call.problem;
    const number_format format = format_of_precision(operands);
    /* Tensor cores cut TF32 off rather than round it. */
    double error = roundoff(format) * (operands == SWB_AS_TF32 ? 2 : 1);
    b->each.per_magnitude += 2.01 * error;
    b->typical.per_magnitude += 2 * error / sqrt(fmax(terms / 4, 1));
    b->typical.per_value += 2 * error;
    double partner = has_weights(p)
                         ? largest_of(t->values[SWB_X], tensor_elements(&p->operand[SWB_X])) +
                               largest_of(t->values[SWB_W], tensor_elements(&p->operand[SWB_W]))
                         : 1;
    b->each.floor += 2 * terms * quantum(format) * partner;
}

static bool is_power_of_two(double number) {
    int exponent;
    return fabs(frexp(number, &exponent)) == 0.5;
}

static double smallest_scale(const trial *t) {
    double smallest = INFINITY;
    for (int64_t i = 0; i < tensor_elements(&t->call.problem.operand[SWB_SCALE]); i++)
        if (t->values[SWB_SCALE][i] != 0) smallest = fmin(smallest, fabs(t->values[SWB_SCALE][i]));
    return smallest;
}

/* The residual's scale and the activation turn the exact data's whole numbers into exact multiples
 * of this. 0 if they may round them. */
static double exact_step_after_activation(const trial *t) {
    const swb_problem *p = &t->call.problem;
    const activation_traits *activation = activation_of(p);
    const double alpha = takes_slopes(p) ? fmin(smallest_scale(t), 1) : fabs(p->activation_alpha);
    if (!activation->exact || !is_power_of_two(residual_scale_of(p))) return 0;
    const double step = fmin(fabs(residual_scale_of(p)), 1);
    if (activation->parameters == TAKES_NOTHING || alpha == 0) return step;
    return alpha <= 1 && is_power_of_two(alpha) ? step * alpha : 0;
}

/* The sums are exact, and then each step of the epilogue rounds once in f32: the conversion, the
 * scale, the bias, two for the residual, the activation, two for y's scale, and its zero point. On
 * the exact data, where all are powers of two, none of them need round at all. */
static bounds requantized_bounds(const trial *t) {
    const swb_problem *p = &t->call.problem;
    const activation_traits *activation = activation_of(p);
    const number_format f32 = format_of(SWB_F32), output = format_of(p->operand[SWB_Y].type);
    const bool whole = is_integer(p->operand[SWB_Y].type);
    const double y_scale = fabs(y_scale_of(p));
    bounds b = {
        .largest_output = output.largest, .largest_sum = INFINITY, .rounds_to_whole = whole};
    b.each = (limit){.per_magnitude =
                         (9 * roundoff(f32) * activation->slope + activation->library_error) *
                         fmax(fabs(p->activation_alpha), 1),
                     .per_value = 3 * roundoff(f32) + (whole ? 0 : roundoff(output)),
                     .floor = (whole ? 0.5 : quantum(output)) +
                              activation->is_half_at_zero * activation->library_error / y_scale};
    b.typical = b.each;
    if (!t->recipe.exact_limit || t->given || !is_power_of_two(y_scale)) return b;
    const double step = fmin(fmin(smallest_scale(t), y_scale), 1) * exact_step_after_activation(t);
    if (whole || step / y_scale >= 2 * quantum(output))
        b.exact_below = ldexp(step / y_scale, whole ? f32.bits : output.bits);
    return b;
}

/* The sums are exact, whatever a backend declares. Only a float y, or an activation that is not
 * exact, rounds them. */
static bounds integer_bounds(const trial *t) {
    const swb_problem *p = &t->call.problem;
    const number_format output = format_of(p->operand[SWB_Y].type);
    bounds b = {.largest_output = output.largest, .largest_sum = INFINITY};
    if (is_integer(p->operand[SWB_Y].type)) b.exact_below = INFINITY;
    else if (!t->given && exact_step_after_activation(t) >= 2 * quantum(output))
        b.exact_below = ldexp(1, output.bits);
    b.each = b.typical =
        (limit){.per_value = roundoff(output), .per_magnitude = 3 * roundoff(format_of(SWB_F32))};
    return b;
}

static void allow_for_sums(bounds *b, const trial *t, arithmetic declared, double terms) {
    const number_format sums = format_of_precision(declared.sums);
    const double u = roundoff(sums), roundings = terms + 3 + (t->values[SWB_GATE] != NULL);
    const bool independent = errors_average_out(t) && !declared.sums_truncate &&
                             roundings * u < MAX_ROUNDINGS_INDEPENDENT;
    b->each.per_magnitude =
        1.01 * u * (declared.sums_truncate ? 2 : 1) *
        (independent ? fmin(roundings, DEVIATIONS * sqrt(roundings)) : roundings);
    b->each.floor += roundings * quantum(sums);
    b->typical.per_magnitude = 4 * u;
    b->typical.per_value += sqrt(terms) * u;
    if (!declared.sums_truncate) return;
    /* Every step then loses about u of the sum so far, and the losses add up. */
    b->typical.per_magnitude += 2 * sqrt(terms) * u;
    b->typical.per_value += terms * u;
}

/* The sum may be stored, and so rounded, before the bias is added and again before the residual is.
 * Neither of those values is larger than the output and the two together. */
static void allow_for_epilogue(bounds *b, const trial *t) {
    const swb_problem *p = &t->call.problem;
    const swb_tensor *y = &p->operand[SWB_Y];
    const double stores = (t->values[SWB_BIAS] != NULL) + (t->values[SWB_RESIDUAL] != NULL) +
                          (p->activation != SWB_LINEAR) + (p->residual_scale != 0);
    const activation_traits *activation = activation_of(p);
    const double u = roundoff(format_of(y->type)), slope = activation->slope;
    limit *const limits[] = {&b->each, &b->typical};
    for (int i = 0; i < 2; i++) {
        const bool is_rms = limits[i] == &b->typical;
        /* The RMS of a rounding is under half of its largest. */
        const double error = slope * u * (is_rms ? sqrt(stores) / 2 : stores);
        if (y->type == SWB_F32) {
            limits[i]->per_magnitude += 2 * error;
        } else {
            limits[i]->per_value += error * slope;
            limits[i]->per_added = error;
            /* SiLU and GELU give values near 0 from sums that are not. */
            if (activation->library_error > 0 && !is_rms) b->each.floor += error;
        }
        limits[i]->per_magnitude += activation->library_error;
        if (activation->is_half_at_zero) limits[i]->floor += activation->library_error / 2;
    }
    b->each.per_magnitude *= slope;
    if (y->type == SWB_F32) return;
    b->bias = t->values[SWB_BIAS];
    b->residual = t->values[SWB_RESIDUAL];
    b->residual_scale = residual_scale_of(p);
    b->bias_run = tensor_elements_inside(y, channel_axis(p));
    b->channels = y->extent[channel_axis(p)];
}

static int ascending(const void *a, const void *b) {
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* The median, which an outlier in x does not move. */
static double usual_magnitude(const trial *t) {
    enum { SAMPLE = 1021 };
    const int64_t outputs = tensor_elements(&t->call.problem.operand[SWB_Y]);
    double sizes[SAMPLE] = {0};
    size_t count = 0;
    for (uint64_t i = 0; i < SAMPLE; i++) {
        const double size = t->expected.magnitude[random_at(0, i) % (uint64_t)outputs];
        if (size > 0 && isfinite(size)) sizes[count++] = size;
    }
    qsort(sizes, count, sizeof *sizes, ascending);
    return sizes[count / 2];
}

static double gain_of(const trial *t, swb_operand o) {
    return fmax(largest_of(t->values[o], tensor_elements(&t->call.problem.operand[o])), 1);
}

static void allow_for_transform(bounds *b, const trial *t, arithmetic declared, double terms) {
    const double u = roundoff(format_of_precision(declared.sums));
    const double narrowest = fmax(u, roundoff(format_of_precision(declared.operands)));
    const double f32 = roundoff(format_of(SWB_F32));
    b->typical.per_neighbourhood = TRANSFORM_TYPICAL * f32 + 4 * sqrt(terms) * u +
                                   (narrowest > f32 ? NARROW_TRANSFORM_TYPICAL * narrowest : 0);
    if (t->values[SWB_GATE]) b->typical.per_neighbourhood *= gain_of(t, SWB_GATE);
    /* Errors line up, rather than average out, where the data repeats itself. */
    b->each.per_neighbourhood = b->typical.per_neighbourhood * TRANSFORM_WORST_OVER_TYPICAL *
                                (errors_average_out(t) ? 1 : sqrt(terms));
    b->each.floor +=
        (TRANSFORM_TYPICAL - 1) * (terms + 4) * quantum(format_of_precision(declared.sums));
    b->spreads_nan = true;
    b->spread = measure_spread(t, declared.transform_is_assumed);
    if (!declared.transform_is_assumed) return;
    b->max_spread_share = MAX_SPREAD / sqrt(fmax(terms, 1));
    b->max_spread = b->max_spread_share * usual_magnitude(t);
}

/* A kernel that fills the padding with zeros, or inserts them, gets a NaN from 0 times Inf. */
static void allow_for_padding(bounds *b, const trial *t) {
    const swb_problem *p = &t->call.problem;
    bool has_zeros = is_transposed(p);
    for (int a = 0; a < spatial_rank(p); a++)
        has_zeros |= p->pad_before[a] > 0 || p->pad_after[a] > 0;
    b->multiplies_padding =
        has_zeros && !isfinite(largest_of(t->values[SWB_W], tensor_elements(&p->operand[SWB_W])));
    if (b->multiplies_padding && !b->spread.largest_x) b->spread = measure_spread(t, false);
}

/* Whether x and w are of types that the narrower arithmetic holds exactly. */
static bool are_held_exactly(const swb_problem *p, swb_precision operands) {
    for (int o = SWB_X; o <= SWB_W; o++) {
        const swb_type type = p->operand[o].type;
        if (!(type == SWB_F16 && operands != SWB_AS_BF16) &&
            !(type == SWB_BF16 && operands != SWB_AS_F16))
            return false;
    }
    return !p->operand[SWB_GATE].rank;
}

/* An alpha or a slope above 1 in size magnifies every error that the sum has. The share that is
 * relative to the output's value has grown with that value already. */
static void allow_for_alpha(bounds *b, const trial *t) {
    const swb_problem *p = &t->call.problem;
    const double gain =
        takes_slopes(p) ? gain_of(t, SWB_SCALE) : fmax(fabs(p->activation_alpha), 1);
    limit *const limits[] = {&b->each, &b->typical};
    for (int i = 0; i < COUNT_OF(limits); i++) {
        limits[i]->per_magnitude *= gain;
        limits[i]->per_added *= gain;
        limits[i]->per_neighbourhood *= gain;
        limits[i]->floor *= gain;
    }
    b->of_zero_row *= gain;
    b->max_spread *= gain;
    b->max_spread_share *= gain;
}

/* On the exact data, an output whose terms add up to less than the formats can count in whole units
 * must be right to the last bit. A transform must be right once it is rounded to whole units. */
static void require_exactness(bounds *b, const trial *t, arithmetic declared, bool transform) {
    const swb_problem *p = &t->call.problem;
    const number_format sums = format_of_precision(declared.sums),
                        output = format_of(p->operand[SWB_Y].type);
    const bool all_f32 = declared.operands == SWB_AS_F32 && declared.sums == SWB_AS_F32;
    const double unit = output_unit(&t->call), step = unit * exact_step_after_activation(t);
    if (!t->recipe.exact_limit || !survives(t, declared)) return;
    if (transform && !(all_f32 && t->varied)) return;
    if (step < 2 * fmax(quantum(output), quantum(sums))) return;
    b->exact_below = unit * ldexp(1, (int)smaller(sums.bits, output.bits));
    if (transform) b->exact_slack = 0.49 * unit;
}

bounds bounds_for(const trial *t, arithmetic declared) {
    const swb_problem *p = &t->call.problem;
    if (requantizes(p)) return requantized_bounds(t);
    if (is_integer(p->operand[SWB_X].type)) return integer_bounds(t);
    const number_format sums = format_of_precision(declared.sums),
                        output = format_of(p->operand[SWB_Y].type);
    const double terms = (double)terms_per_output(p);
    const bool convolves = may_transform(p) && tensor_elements(&p->operand[SWB_Y]);
    const bool transform = declared.transform && convolves;
    bounds b = {.largest_output = output.largest, .largest_sum = sums.largest};
    b.each = b.typical = (limit){.per_value = roundoff(output), .floor = quantum(output)};
    if (!op_of(p)->only_copies) allow_for_sums(&b, t, declared, terms);
    /* Where the sums are narrow too, so may each product be. */
    if (declared.operands != SWB_AS_F32 &&
        (transform || declared.sums != SWB_AS_F32 || !are_held_exactly(p, declared.operands)))
        allow_for_operands(&b, t, declared.operands, terms);
    allow_for_epilogue(&b, t);
    if (transform) allow_for_transform(&b, t, declared, terms);
    if (convolves && t->given) allow_for_padding(&b, t);
    if (may_round_in_blocks(p)) allow_for_blocks(&b, t, declared, terms);
    b.typical.floor = b.each.floor;
    if (is_quantized(p->operand[SWB_W].type)) allow_for_zero_point(&b, t, terms);
    allow_for_alpha(&b, t);
    require_exactness(&b, t, declared, transform);
    return b;
}

void free_bounds(bounds *b) {
    free_spread(&b->spread);
    *b = (bounds){0};
}

setting setting_of(const bounds *b, int64_t element) {
    return (setting){neighbourhood(&b->spread, element),
                     (b->bias ? fabs(b->bias[element / b->bias_run % b->channels]) : 0) +
                         (b->residual ? fabs(b->residual[element] * b->residual_scale) : 0)};
}

static bool holds(number_format format, int scale, double growth) {
    return ldexp(growth, scale) <= format.largest && ldexp(1, scale) >= 2 * quantum(format);
}

const char *out_of_range(const call *c, arithmetic declared) {
    if (!c->x_scale && !c->w_scale) return NULL;
    const swb_type weights = c->problem.operand[SWB_W].type;
    const bool quantized = is_quantized(weights);
    if (is_integer(weights)) return "x-scale and w-scale do not apply to 8-bit integers";
    if (quantized && c->w_scale && !can_scale_blocks(weights, c->w_scale))
        return "the scales of this type cannot be moved by this w-scale";
    /* The bounds let a block's scale be a normal f16, as ggml's is. */
    if ((declared.x_in_8_bits || declared.x_float_bits) &&
        (c->x_scale < SMALLEST_BLOCK_SCALE || c->x_scale > LARGEST_BLOCK_SCALE))
        return "x is scaled beyond what blocks of 8 bits with an f16 scale can hold";
    const number_format operands = format_of_precision(declared.operands),
                        sums = format_of_precision(declared.sums);
    /* Beside quantized weights, the exact data has an x of 127 and sums that fill their bits. */
    const double largest_sum =
        fmax(16 * (double)terms_per_output(&c->problem), quantized ? ldexp(4, sums.bits) : 0);
    /* A transform's products are far smaller than its outputs, and must not be subnormal. */
    const bool underflows = declared.transform && ldexp(1, c->x_scale + c->w_scale - 16) <
                                                      format_of(SWB_F32).smallest_normal;
    return !underflows && holds(operands, c->x_scale, quantized ? 127 : 4) &&
                   holds(operands, c->w_scale, quantized && c->w_scale ? 8192 : 4) &&
                   holds(sums, c->x_scale + c->w_scale, largest_sum)
               ? NULL
               : "the data is scaled beyond the arithmetic that the backend declares";
}

#include "cases/factors.h"

#include <stdlib.h>

#include "oracle/number.h"

static const char *const keys[] = {"x-zero-point", "w-zero-point",   "residual-zero-point",
                                   "y-zero-point", "residual-scale", "y-scale",
                                   "residual-last"};
static const swb_operand shifted[] = {SWB_X, SWB_W, SWB_RESIDUAL, SWB_Y};

const char *factor_words(factor_kind f) {
    static const char *const words[FACTORS] = {"x's zero point",
                                               "w's zero point",
                                               "the residual's zero point",
                                               "y's zero point",
                                               "the residual's scale",
                                               "y's scale",
                                               "a residual after the activation",
                                               "a gate",
                                               "a scale"};
    return words[f];
}

/* NULL unless the factor is of that kind. */
static int *integer_field(swb_problem *p, factor_kind f) {
    int *const fields[FACTORS] = {&p->x_zero_point, &p->w_zero_point, &p->residual_zero_point,
                                  &p->y_zero_point, [RESIDUAL_LAST] = &p->residual_last};
    return fields[f];
}

static double *real_field(swb_problem *p, factor_kind f) {
    return f == RESIDUAL_SCALE ? &p->residual_scale : f == Y_SCALE ? &p->y_scale : NULL;
}

static double value_of(const swb_problem *p, factor_kind f) {
    swb_problem *readable = (swb_problem *)p;
    if (f == THE_GATE) return p->operand[SWB_GATE].rank;
    if (f == THE_SCALE) return requantizes(p);
    return real_field(readable, f) ? *real_field(readable, f) : *integer_field(readable, f);
}

bool has_factor(const swb_problem *p, factor_kind f) { return value_of(p, f) != 0; }

int first_factor(const swb_problem *p) {
    for (int f = FACTORS - 1; f >= 0; f--)
        if (has_factor(p, (factor_kind)f)) return f;
    return -1;
}

void remove_factor(swb_problem *p, factor_kind f) {
    if (integer_field(p, f)) *integer_field(p, f) = 0;
    if (real_field(p, f)) *real_field(p, f) = 0;
    if (f == THE_GATE) p->operand[SWB_GATE] = (swb_tensor){0};
    if (f != THE_SCALE || !requantizes(p)) return;
    p->operand[SWB_SCALE] = (swb_tensor){0};
    p->residual_scale = p->y_scale = 0;
    p->residual_last = p->residual_zero_point = p->y_zero_point = 0;
    if (!activation_of(p)->on_8_bits) remove_activation(p);
}

void remove_operand(swb_problem *p, swb_operand o) {
    if (o == SWB_SCALE && requantizes(p)) remove_factor(p, THE_SCALE);
    else if (o == SWB_SCALE) remove_activation(p);
    p->operand[o] = (swb_tensor){0};
    if (o != SWB_RESIDUAL) return;
    p->residual_is_y = p->residual_last = p->residual_zero_point = 0;
    p->residual_scale = 0;
}

void add_scale(swb_problem *p, swb_type type) {
    p->operand[SWB_SCALE] = packed_tensor(type, 1, &p->operand[SWB_Y].extent[channel_axis(p)]);
}

void add_gate(swb_problem *p, swb_type type) {
    p->operand[SWB_GATE] = packed_tensor(type, 2, p->operand[SWB_X].extent);
}

static bool check_operands(const swb_problem *p, text *error) {
    const swb_tensor *t = p->operand;
    const bool integers = is_integer(t[SWB_X].type), slopes = takes_slopes(p);
    if (!check_extents(p, SWB_SCALE, &t[SWB_Y].extent[channel_axis(p)], 1, error) ||
        !check_extents(p, SWB_GATE, t[SWB_X].extent, 2, error))
        return false;
    if (t[SWB_GATE].rank && (op_of(p)->filters != SWB_W || integers))
        return FAIL(error, "only a plain or transposed conv of floats takes a gate");
    if (slopes && integers) return FAIL(error, "an 8-bit conv takes no prelu");
    if (slopes && !t[SWB_SCALE].rank) return FAIL(error, "prelu needs its slopes as scale");
    if (t[SWB_SCALE].rank && !slopes && !integers)
        return FAIL(error, "only prelu and an 8-bit conv take a scale");
    for (int o = SWB_SCALE; o <= SWB_GATE; o++)
        if (t[o].rank && !is_float(t[o].type))
            return FAIL(error, "%s must be f32, f16 or bf16", operand_names[o]);
    return true;
}

bool check_factors(const swb_problem *p, text *error) {
    if (!check_operands(p, error)) return false;
    for (factor_kind f = 0; f <= RESIDUAL_LAST; f++) {
        const double value = value_of(p, f);
        if (value == 0) continue;
        const bool of_residual = f == RESIDUAL_SCALE || f == RESIDUAL_LAST;
        if (f <= Y_ZERO_POINT) {
            const swb_tensor *t = &p->operand[shifted[f]];
            if (!t->rank || type_bytes(t->type) != 1 || saturate(t->type, value) != value)
                return FAIL(error, "%s=%g needs %s to have an 8-bit type that holds it", keys[f],
                            value, operand_names[shifted[f]]);
        }
        if (of_residual && !p->operand[SWB_RESIDUAL].rank)
            return FAIL(error, "%s needs a residual", keys[f]);
        if (f > W_ZERO_POINT && !requantizes(p) &&
            (!of_residual || is_integer(p->operand[SWB_X].type)))
            return FAIL(error, "%s needs an 8-bit conv to have a scale", keys[f]);
    }
    return true;
}

int find_factor_key(const char *word, size_t length) {
    return index_of_prefix(word, length, keys, COUNT_OF(keys));
}

bool parse_factor(swb_problem *p, factor_kind f, const char *value, text *error) {
    char *end;
    const double number = strtod(value, &end), size = fabs(number);
    const bool is_number = end != value && !*end;
    if (real_field(p, f)) {
        const number_format f32 = format_of(SWB_F32);
        *real_field(p, f) = number == 1 ? 0 : number;
        return (is_number && size >= f32.smallest_normal && size <= f32.largest) ||
               FAIL(error, "%s=%s: expected a number that is normal in f32", keys[f], value);
    }
    const bool is_flag = f == RESIDUAL_LAST;
    if (!is_number || number != floor(number) || (is_flag ? number < 0 || number > 1 : size > 255))
        return FAIL(error, "%s=%s: expected %s", keys[f], value,
                    is_flag ? "0 or 1" : "an integer of 8 bits");
    *integer_field(p, f) = (int)number;
    return true;
}

void print_factors(text *line, const swb_problem *p) {
    for (factor_kind f = 0; f <= RESIDUAL_LAST; f++) {
        if (!has_factor(p, f)) continue;
        text_add(line, " %s=", keys[f]);
        print_exactly(line, value_of(p, f));
    }
}

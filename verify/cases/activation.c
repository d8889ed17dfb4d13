#include "cases/activation.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "oracle/number.h"

static bool parse_bounds(const char *low, swb_problem *p) {
    char *end;
    p->clamp_min = strtof(low, &end);
    if (end == low || *end != ':') return false;
    const char *high = end + 1;
    p->clamp_max = strtof(high, &end);
    return end != high && !*end && p->clamp_min <= p->clamp_max;
}

/* Kernels hold alpha in f32, so it must be finite there. */
static bool parse_alpha(const char *alpha, swb_problem *p) {
    char *end;
    p->activation_alpha = strtod(alpha, &end);
    return end != alpha && !*end && fabs(p->activation_alpha) <= format_of(SWB_F32).largest;
}

/* `rest` is what follows the activation's name. */
static bool parse_parameters(const char *rest, swb_problem *p) {
    switch (activation_of(p)->parameters) {
    case TAKES_BOUNDS: return *rest == ':' && parse_bounds(rest + 1, p);
    case TAKES_ALPHA: return *rest == ':' && parse_alpha(rest + 1, p);
    case TAKES_NOTHING:
    case TAKES_SLOPES: break;
    }
    return !*rest;
}

static const char *separator_before(int item, int count, const char *last) {
    return item == 0 ? "" : item + 1 < count ? ", " : last;
}

/* "relu, silu, gelu or clamp:LOW:HIGH" */
static void list_spellings(text *t) {
    static const char *const suffixes[] = {[TAKES_NOTHING] = "",
                                           [TAKES_BOUNDS] = ":LOW:HIGH",
                                           [TAKES_ALPHA] = ":ALPHA",
                                           [TAKES_SLOPES] = ""};
    int listed = 0;
    for (int kind = 0; kind < COUNT_OF(suffixes); kind++)
        for (int i = 0; i < activation_count; i++) {
            if (i == SWB_LINEAR || (int)activation_at(i)->parameters != kind) continue;
            text_add(t, "%s%s%s", separator_before(listed++, activation_count - 1, " or "),
                     activation_at(i)->name, suffixes[kind]);
        }
}

bool parse_activation(const char *value, swb_problem *p, text *error) {
    const size_t length = strcspn(value, ":");
    for (int i = 0; i < activation_count; i++) {
        const char *name = activation_at(i)->name;
        if (strlen(name) != length || strncasecmp(value, name, length) != 0) continue;
        p->activation = (swb_activation)i;
        if (parse_parameters(value + length, p)) return true;
    }
    (void)FAIL(error, "act=%s: expected ", value);
    list_spellings(error);
    return false;
}

/* Fifteen digits print 0.1 as it was typed, and seventeen always read back as the same double. */
void print_exactly(text *line, double number) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", number);
    text_add(line, "%.*g", strtod(digits, NULL) == number ? 15 : 17, number);
}

void print_activation(text *line, const swb_problem *p) {
    const activation_traits *activation = activation_of(p);
    text_add(line, "%s", activation->name);
    if (activation->parameters == TAKES_BOUNDS)
        text_add(line, ":%.9g:%.9g", p->clamp_min, p->clamp_max);
    if (activation->parameters != TAKES_ALPHA) return;
    text_add(line, ":");
    print_exactly(line, p->activation_alpha);
}

static bool is_candidate(int index, const swb_problem *p, bool rare_ones_too) {
    const activation_traits *a = activation_at(index);
    if (index == SWB_LINEAR || (a->rare && !rare_ones_too)) return false;
    return !is_integer(p->operand[SWB_X].type) ||
           (p->operand[SWB_SCALE].rank ? a->parameters != TAKES_SLOPES : a->on_8_bits);
}

static int count_candidates(const swb_problem *p, bool rare_ones_too) {
    int count = 0;
    for (int i = 0; i < activation_count; i++) count += is_candidate(i, p, rare_ones_too);
    return count;
}

bool check_8_bit_activation(const swb_problem *p, text *error) {
    if (activation_of(p)->on_8_bits || p->operand[SWB_SCALE].rank) return true;
    (void)FAIL(error, "without a scale, an 8-bit conv takes only ");
    for (int i = 0, listed = 0; i < activation_count; i++)
        if (is_candidate(i, p, true))
            text_add(error, "%s%s", separator_before(listed++, count_candidates(p, true), " and "),
                     activation_at(i)->name);
    return false;
}

void draw_activation(swb_problem *p, bool rare_ones_too, generator *g) {
    /* The powers of two get the exact check, and the others are what models use. */
    static const double alphas[] = {0.125, 0.25, 0.5, 0.01, 0.1, 0.2};
    const int count = count_candidates(p, rare_ones_too);
    if (count < 1) return;
    const int64_t chosen = draw(g, 0, count - 1);
    for (int i = 0, seen = 0; i < activation_count; i++)
        if (is_candidate(i, p, rare_ones_too) && seen++ == chosen)
            p->activation = (swb_activation)i;
    if (activation_of(p)->parameters == TAKES_BOUNDS) {
        p->clamp_min = (float)draw(g, -3, 0);
        p->clamp_max = (float)draw(g, 1, 6);
    }
    if (activation_of(p)->parameters == TAKES_ALPHA)
        p->activation_alpha = alphas[draw(g, 0, COUNT_OF(alphas) - 1)];
}

void remove_activation(swb_problem *p) {
    if (takes_slopes(p)) p->operand[SWB_SCALE] = (swb_tensor){0};
    p->activation = SWB_LINEAR;
    p->residual_last = 0;
    p->clamp_min = p->clamp_max = 0;
    p->activation_alpha = 0;
}

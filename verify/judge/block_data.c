#include "judge/block_data.h"

enum { SAMPLE = 16, MAX_TRIES = 4096, SMALLEST_F16_POWER = -24, LARGEST_POWER = 8 };

static void draw_bytes(generator *g, char *block, int64_t count) {
    const uint64_t seed = (uint64_t)draw(g, 0, INT64_MAX / 2);
    for (int64_t i = 0; i < count; i += 8) {
        uint64_t word = random_at(seed, (uint64_t)i);
        memcpy(block + i, &word, (size_t)smaller(8, count - i));
    }
}

/* One byte throughout gives every code of a block the same bits, which puts them all at one end of
 * their range, whether that is signed or has a zero point. */
static void fill_with_extremes(generator *g, char *block, int64_t count) {
    static const unsigned char bytes[] = {0x00, 0xff, 0x7f, 0x80, 0x81, 0x77};
    memset(block, bytes[draw(g, 0, COUNT_OF(bytes) - 1)], (size_t)count);
}

static double sum_of(swb_type type, const char *block) {
    double values[LONGEST_BLOCK], sum = 0;
    read_block(type, block, values);
    for (int64_t i = 0; i < type_length(type); i++) sum += values[i];
    return sum;
}

/* An FP8 weight is its own scale: a whole number up to 4, or any number below 4. */
static char draw_e4m3(generator *g, bool whole) {
    static const int one_to_four[] = {0x38, 0x40, 0x44, 0x48};
    return (char)((whole ? one_to_four[draw(g, 0, 3)] : draw(g, 0, 0x47)) + 0x80 * draw(g, 0, 1));
}

/* If `size` is 0, the smallest scale that makes the weights whole, or twice that. Otherwise a scale
 * between half of `size` times that and all of it. */
static void draw_block(const call *c, generator *g, double size, char *block) {
    const swb_type type = c->problem.operand[SWB_W].type;
    const block_format *f = block_format_of(type);
    const int power = f->fraction_bits + (can_scale_blocks(type, c->w_scale) ? c->w_scale : 0);
    char *at = block + f->first_scale;
    if (f->kind == NO_SCALE) *block = draw_e4m3(g, size == 0);
    else if (c->data == DATA_EXTREME) fill_with_extremes(g, block, f->bytes);
    else draw_bytes(g, block, f->bytes);
    for (int i = 0; i < f->scale_count; i++) {
        const double scale = ldexp(
            size == 0 ? (double)draw(g, 1, 2) : size * (double)draw(g, 1024, 2047) / 2048, power);
        int exponent;
        const double fraction = frexp(scale, &exponent);
        if (has_f16_scales(f)) write_f16_scale(f, block, i, chance(g, 50) ? scale : -scale);
        else if (f->kind == EXPONENT_SCALE)
            at[i] = (char)(127 + exponent - (size == 0 ? 0 : draw(g, 0, 1)));
        else at[i] = (char)(8 * (exponent + 6) + (int)(16 * fraction));
    }
    /* The scales of an extreme block are negated where that makes its sum positive, so that a row's
     * sum grows as fast as it can. */
    if (c->data != DATA_EXTREME || !has_f16_scales(f) || sum_of(type, block) >= 0) return;
    for (int i = 0; i < f->scale_count; i++)
        write_f16_scale(f, block, i, -read_f16_scale(f, block, i));
}

static double mean_size(swb_type type, const char *block) {
    double values[LONGEST_BLOCK], sum = 0;
    read_block(type, block, values);
    for (int64_t i = 0; i < type_length(type); i++) sum += fabs(values[i]);
    return sum / (double)type_length(type);
}

/* Where its scales lie is unknown, so bytes are drawn until they decode to modest numbers. */
static void draw_borrowed(swb_type type, generator *g, char *block) {
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        draw_bytes(g, block, type_bytes(type));
        double size = mean_size(type, block);
        if (size > 0.125 && size < 2) return;
    }
    memset(block, 0, (size_t)type_bytes(type));
}

bool can_scale_blocks(swb_type type, int power) {
    return has_exact_blocks(type) && block_format_of(type)->kind != E4M3_SCALE &&
           block_format_of(type)->kind != NO_SCALE && power >= SMALLEST_F16_POWER &&
           power <= LARGEST_POWER;
}

char *draw_blocks(const call *c, uint64_t seed, double budget) {
    const swb_tensor *t = &c->problem.operand[SWB_W];
    const swb_type type = t->type;
    const int64_t bytes = type_bytes(type), count = tensor_elements(t) / type_length(type);
    char *blocks = allocate(count + 1, (size_t)bytes), *spare = blocks + count * bytes;
    generator g = {.seed = seed};
    const call unscaled = {.problem = c->problem, .data = c->data};
    double usual = 0;
    for (int i = 0; i < SAMPLE && !is_borrowed(type); i++) {
        draw_block(&unscaled, &g, 0, spare);
        usual += mean_size(type, spare) / SAMPLE;
    }
    if (usual == 0) usual = 1;
    const bool whole = budget > 0 && has_exact_blocks(type);
    const double kept = fmin(whole ? budget / usual / (double)tensor_row_length(t) : 1,
                             c->data == DATA_ZEROS ? 0.75 : 1);
    for (int64_t i = 0; i < count; i++) {
        if (kept < 1 && (double)draw(&g, 0, INT32_MAX) > kept * INT32_MAX) continue;
        if (is_borrowed(type)) draw_borrowed(type, &g, blocks + i * bytes);
        else draw_block(c, &g, whole ? 0 : 1 / usual, blocks + i * bytes);
    }
    return blocks;
}

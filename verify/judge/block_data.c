#include "judge/block_data.h"

enum { SAMPLE = 16, MOST_TRIES = 4096 };

static void draw_bytes(generator *g, char *block, int64_t count) {
    const uint64_t seed = (uint64_t)draw(g, 0, INT64_MAX / 2);
    for (int64_t i = 0; i < count; i += 8) {
        uint64_t word = random_at(seed, (uint64_t)i);
        memcpy(block + i, &word, (size_t)smaller(8, count - i));
    }
}

/* Scales of 1 or 2 if `size` is 0, and otherwise between half of it and all of it. */
static void draw_block(swb_type type, generator *g, double size, char *block) {
    const block_format *f = block_format_of(type);
    draw_bytes(g, block, f->bytes);
    for (ptrdiff_t i = 0; i < f->scale_count; i++) {
        const double scale =
            size == 0 ? (double)draw(g, 1, 2) : size * (double)draw(g, 1024, 2047) / 2048;
        char *at = block + f->first_scale;
        int exponent;
        const double fraction = frexp(scale, &exponent);
        if (f->kind == F16_SCALE) write_number(SWB_F16, at + 2 * i, chance(g, 50) ? scale : -scale);
        else if (f->kind == EXPONENT_SCALE)
            at[i] = (char)(127 + exponent - (size == 0 ? 0 : draw(g, 0, 1)));
        else at[i] = (char)(8 * (exponent + 6) + (int)(16 * fraction));
    }
}

static double mean_size(swb_type type, const char *block) {
    double values[LONGEST_BLOCK], sum = 0;
    read_block(type, block, values);
    for (int64_t i = 0; i < type_length(type); i++) sum += fabs(values[i]);
    return sum / (double)type_length(type);
}

/* Where its scales lie is unknown, so bytes are drawn until they decode to modest numbers. */
static void draw_borrowed(swb_type type, generator *g, char *block) {
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        draw_bytes(g, block, type_bytes(type));
        double size = mean_size(type, block);
        if (size > 0.125 && size < 2) return;
    }
    memset(block, 0, (size_t)type_bytes(type));
}

char *draw_blocks(const swb_tensor *t, uint64_t seed, double budget) {
    const swb_type type = t->type;
    const int64_t bytes = type_bytes(type), count = tensor_elements(t) / type_length(type);
    char *blocks = allocate(count + 1, (size_t)bytes), *spare = blocks + count * bytes;
    generator g = {.seed = seed};
    double usual = 0;
    for (int i = 0; i < SAMPLE && !is_borrowed(type); i++) {
        draw_block(type, &g, 0, spare);
        usual += mean_size(type, spare) / SAMPLE;
    }
    const bool whole = budget > 0 && has_exact_blocks(type);
    const double kept = whole ? budget / usual / (double)tensor_row_length(t) : 1;
    for (int64_t i = 0; i < count; i++) {
        if (kept < 1 && (double)draw(&g, 0, INT32_MAX) > kept * INT32_MAX) continue;
        if (is_borrowed(type)) draw_borrowed(type, &g, blocks + i * bytes);
        else draw_block(type, &g, whole ? 0 : 1 / usual, blocks + i * bytes);
    }
    return blocks;
}

#include "oracle/blocks.h"

#include "oracle/codebooks.h"
#include "oracle/number.h"

static const block_format formats[] = {
    [SWB_Q4_0] = {"q4_0", 32, 18, F16_SCALE, .first_scale = 0, .scale_count = 1},
    [SWB_Q4_1] = {"q4_1", 32, 20, F16_SCALE, .first_scale = 0, .scale_count = 2},
    [SWB_Q5_0] = {"q5_0", 32, 22, F16_SCALE, .first_scale = 0, .scale_count = 1},
    [SWB_Q5_1] = {"q5_1", 32, 24, F16_SCALE, .first_scale = 0, .scale_count = 2},
    [SWB_Q8_0] = {"q8_0", 32, 34, F16_SCALE, .first_scale = 0, .scale_count = 1},
    [SWB_Q1_0] = {"q1_0", 128, 18, F16_SCALE, .first_scale = 0, .scale_count = 1},
    [SWB_Q2_0] = {"q2_0", 64, 18, F16_SCALE, .first_scale = 0, .scale_count = 1},
    [SWB_Q2_K] = {"q2_K", 256, 84, F16_SCALE, .first_scale = 80, .scale_count = 2},
    [SWB_Q3_K] = {"q3_K", 256, 110, F16_SCALE, .first_scale = 108, .scale_count = 1},
    [SWB_Q4_K] = {"q4_K", 256, 144, F16_SCALE, .first_scale = 0, .scale_count = 2},
    [SWB_Q5_K] = {"q5_K", 256, 176, F16_SCALE, .first_scale = 0, .scale_count = 2},
    [SWB_Q6_K] = {"q6_K", 256, 210, F16_SCALE, .first_scale = 208, .scale_count = 1},
    [SWB_IQ4_NL] = {"iq4_nl", 32, 18, F16_SCALE, .first_scale = 0, .scale_count = 1},
    [SWB_IQ4_XS] = {"iq4_xs", 256, 136, F16_SCALE, .first_scale = 0, .scale_count = 1},
    [SWB_TQ1_0] = {"tq1_0", 256, 54, F16_SCALE, .first_scale = 52, .scale_count = 1},
    [SWB_TQ2_0] = {"tq2_0", 256, 66, F16_SCALE, .first_scale = 64, .scale_count = 1},
    [SWB_MXFP4] = {"mxfp4", 32, 17, EXPONENT_SCALE, .first_scale = 0, .scale_count = 1},
    [SWB_NVFP4] = {"nvfp4", 64, 36, E4M3_SCALE, .first_scale = 0, .scale_count = 4},
    [SWB_TQ3_1S] = {"tq3_1s", 32, 16, F16_SCALE, .first_scale = 0, .scale_count = 2,
                    .rotated_bits = 3},
    [SWB_TQ4_1S] = {"tq4_1s", 32, 20, F16_SCALE, .first_scale = 0, .scale_count = 2,
                    .rotated_bits = 4},
    [SWB_IQ1_S] = {"iq1_s", 256, 50, F16_SCALE, .scale_count = 1, .fraction_bits = 3, .since = 1},
    [SWB_IQ1_M] = {"iq1_m", 256, 56, SPREAD_F16_SCALE, .first_scale = 48, .scale_count = 1,
                   .fraction_bits = 3, .since = 1},
    [SWB_IQ2_XXS] = {"iq2_xxs", 256, 66, F16_SCALE, .scale_count = 1, .fraction_bits = 3,
                     .since = 1},
    [SWB_IQ2_XS] = {"iq2_xs", 256, 74, F16_SCALE, .scale_count = 1, .fraction_bits = 3, .since = 1},
    [SWB_IQ2_S] = {"iq2_s", 256, 82, F16_SCALE, .scale_count = 1, .fraction_bits = 3, .since = 1},
    [SWB_IQ3_XXS] = {"iq3_xxs", 256, 98, F16_SCALE, .scale_count = 1, .fraction_bits = 1,
                     .since = 1},
    [SWB_IQ3_S] = {"iq3_s", 256, 110, F16_SCALE, .scale_count = 1, .since = 1},
    [SWB_F8_E4M3] = {"f8_e4m3", 1, 1, NO_SCALE, .since = 1},
};

const int block_format_rows = sizeof formats / sizeof *formats;

const block_format *block_format_of(swb_type type) {
    return (size_t)type < (size_t)block_format_rows && formats[type].name ? &formats[type] : NULL;
}

static const int nonlinear[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                1,    13,   25,  38,  53,  69,  89,  113};
static const int doubled_e2m1[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

static int field(const char *b, int byte, int lowest, int bits) {
    return (unsigned char)b[byte] >> lowest & ((1 << bits) - 1);
}

static int signed_byte(const char *b, int byte) {
    return field(b, byte, 0, 7) - 128 * field(b, byte, 7, 1);
}
static int nibble(const char *b, int first, int i) {
    return field(b, first + i % 16, i / 16 * 4, 4);
}
static int bit(const char *b, int first, int i) { return field(b, first + i / 8, i % 8, 1); }
static int two_bits(const char *b, int first, int i) {
    return field(b, first + i / 128 * 32 + i % 32, i / 32 % 4 * 2, 2);
}

/* q4_K's and q5_K's scale of a group, from byte 4, or its minimum, from byte 8. */
static int six_bits(const char *b, int first, int group) {
    if (group < 4) return field(b, first + group, 0, 6);
    return field(b, 8 + group, first - 4, 4) + 16 * field(b, first - 4 + group, 6, 2);
}

/* tq1_0 keeps base-3 digits as a fraction of 256 in each byte, the first digit highest. Its three
 * runs of 32, 16 and 4 bytes hold 160, 80 and 16 weights. */
static int trit(const char *b, int i) {
    const int byte = i < 160 ? i % 32 : i < 240 ? 32 + i % 16 : 48 + i % 4;
    int digit = i < 160 ? i / 32 : i < 240 ? (i - 160) / 16 : (i - 240) / 4;
    int fraction = field(b, byte, 0, 8);
    while (digit--) fraction = fraction * 3 % 256;
    return fraction * 3 / 256;
}

static double unsigned_e4m3(const char *b, int byte) {
    int exponent = field(b, byte, 3, 4), fraction = field(b, byte, 0, 3);
    if (field(b, byte, 0, 8) == 0x7f) return 0;
    return exponent ? (8 + fraction) * 0x1p-10 * (1 << exponent) : fraction * 0x1p-9;
}

/* `d` and `m` are the block's first and second scale. */
static double weight(swb_type type, const char *b, int i, double d, double m) {
    const int g = i / 16, j = i / 32;
    switch (type) {
    case SWB_Q4_0: return d * (nibble(b, 2, i) - 8);
    case SWB_Q4_1: return d * nibble(b, 4, i) + m;
    case SWB_Q5_0: return d * (nibble(b, 6, i) + 16 * bit(b, 2, i) - 16);
    case SWB_Q5_1: return d * (nibble(b, 8, i) + 16 * bit(b, 4, i)) + m;
    case SWB_Q8_0: return d * signed_byte(b, 2 + i);
    case SWB_Q1_0: return d * (2 * bit(b, 2, i) - 1);
    case SWB_Q2_0: return d * (field(b, 2 + i / 4, i % 4 * 2, 2) - 1);
    case SWB_IQ4_NL: return d * nonlinear[nibble(b, 2, i)];
    case SWB_MXFP4: return d * doubled_e2m1[nibble(b, 1, i)];
    case SWB_NVFP4:
        return unsigned_e4m3(b, g) / 2 *
               doubled_e2m1[field(b, 4 + 8 * g + i % 8, i / 8 % 2 * 4, 4)];
    case SWB_Q2_K: return d * field(b, g, 0, 4) * two_bits(b, 16, i) - m * field(b, g, 4, 4);
    case SWB_Q3_K:
        return d *
               (field(b, 96 + g % 8, g / 8 * 4, 4) + 16 * field(b, 104 + g % 4, g / 4 * 2, 2) -
                32) *
               (two_bits(b, 32, i) + 4 * field(b, i % 32, j, 1) - 4);
    case SWB_Q4_K:
        return d * six_bits(b, 4, j) * field(b, 16 + i / 64 * 32 + i % 32, j % 2 * 4, 4) -
               m * six_bits(b, 8, j);
    case SWB_Q5_K:
        return d * six_bits(b, 4, j) *
                   (field(b, 48 + i / 64 * 32 + i % 32, j % 2 * 4, 4) +
                    16 * field(b, 16 + i % 32, j, 1)) -
               m * six_bits(b, 8, j);
    case SWB_Q6_K:
        return d * signed_byte(b, 192 + g) *
               (field(b, i / 128 * 64 + i % 64, i / 64 % 2 * 4, 4) + 16 * two_bits(b, 128, i) - 32);
    case SWB_IQ4_XS:
        return d *
               (field(b, 4 + j / 2, j % 2 * 4, 4) + 16 * field(b, 2 + j / 4, j % 4 * 2, 2) - 32) *
               nonlinear[nibble(b, 8 + 16 * j, i % 32)];
    case SWB_TQ2_0: return d * (two_bits(b, 0, i) - 1);
    case SWB_TQ1_0: return d * (trit(b, i) - 1);
    case SWB_F8_E4M3:
        return field(b, 0, 0, 7) == 0x7f ? NAN : (1 - 2 * bit(b, 0, 7)) * unsigned_e4m3(b, 0);
    default: return d * codebook_weight(type, (const unsigned char *)b, i);
    }
}

static void decode_rotated(int bits, const char *b, const double scales[2], double *values) {
    static const float three[] = {-1.996684F, -1.291398F, -0.740341F, -0.247508F,
                                  0.230106F,  0.725222F,  1.277503F,  1.988943F};
    static const float four[] = {0.128395F, 0.388048F, 0.656759F, 0.942340F,
                                 1.256231F, 1.618046F, 2.069017F, 2.732590F};
    static const char signs[] = "+-+-++-+--+-++-+--+-+--+-++-+--+";
    double rotated[32];
    for (int j = 0; j < 32; j++) {
        int code = 0;
        for (int k = 0; k < bits; k++) code += bit(b, 4, bits * j + k) << k;
        rotated[j] = scales[j / 16] * (bits == 3  ? three[code]
                                       : code < 8 ? -four[7 - code]
                                                  : four[code - 8]);
    }
    for (int i = 0; i < 32; i++) {
        double sum = 0;
        for (int j = 0; j < 32; j++)
            sum += (1 - 2 * __builtin_parity((unsigned)(i & j))) * rotated[j];
        values[i] = (signs[i] == '+' ? sum : -sum) / sqrt(32);
    }
}

double read_f16_scale(const block_format *f, const char *block, int which) {
    const char *at = block + f->first_scale;
    if (f->kind == F16_SCALE) return read_number(SWB_F16, at + (ptrdiff_t)2 * which);
    const unsigned char joined[] = {(unsigned char)(field(at, 1, 4, 4) + 16 * field(at, 3, 4, 4)),
                                    (unsigned char)(field(at, 5, 4, 4) + 16 * field(at, 7, 4, 4))};
    return read_number(SWB_F16, (const char *)joined);
}

void write_f16_scale(const block_format *f, char *block, int which, double scale) {
    char *at = block + f->first_scale, joined[2] = {0};
    write_number(SWB_F16, f->kind == F16_SCALE ? at + (ptrdiff_t)2 * which : joined, scale);
    for (int i = 0; i < 4 && f->kind == SPREAD_F16_SCALE; i++)
        at[2 * i + 1] =
            (char)(field(at, 2 * i + 1, 0, 4) + 16 * field(joined, i / 2, i % 2 * 4, 4));
}

void decode_block(swb_type type, const char *block, double *values) {
    const block_format *f = &formats[type];
    double scales[2] = {0};
    for (int i = 0; i < f->scale_count && has_f16_scales(f); i++)
        scales[i] = read_f16_scale(f, block, i);
    if (f->kind == EXPONENT_SCALE) scales[0] = ldexp(1, field(block, 0, 0, 8) - 128);
    if (f->rotated_bits) decode_rotated(f->rotated_bits, block, scales, values);
    else
        for (int i = 0; i < f->length; i++)
            values[i] = weight(type, block, i, scales[0], scales[1]);
}

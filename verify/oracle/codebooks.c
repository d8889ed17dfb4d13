#include "oracle/codebooks.h"

#include <math.h>

#include "oracle/grids.h"

/* So many bits, from a bit that is counted from the lowest of a byte on. */
static int bits_at(const unsigned char *b, int byte, int lowest, int count) {
    const int skipped = lowest % 8;
    b += byte + lowest / 8;
    return (b[0] + (skipped + count > 8 ? 256 * b[1] : 0)) >> skipped & ((1 << count) - 1);
}

static int digit(int number, int base, int place) {
    while (place--) number /= base;
    return number % base;
}

static int sign_at(const unsigned char *b, int byte, int bit) {
    return 1 - 2 * bits_at(b, byte, bit, 1);
}

/* Seven signs are stored, and the product of all eight is positive. */
static int one_of_eight_signs(const unsigned char *b, int byte, int lowest, int i) {
    if (i % 8 < 7) return sign_at(b, byte, lowest + i % 8);
    return __builtin_parity((unsigned)bits_at(b, byte, lowest, 7)) ? -1 : 1;
}

static double iq2_size(int point, int i, int scale) {
    static const int levels[] = {8, 25, 43};
    return (scale + 0.5) / 4 * levels[digit(point, 3, i % 8)];
}

static double iq1_weight(int index, int i, int scale, int shift_sign) {
    return (2 * scale + 1) * (digit(iq1_grid[index], 3, i % 8) - 1 + shift_sign / 8.0);
}

double codebook_weight(swb_type type, const unsigned char *b, int i) {
    static const int iq3_xxs_levels[] = {4, 12, 20, 28, 36, 44, 52, 62};
    const int four = i / 4, eight = i / 8, sixteen = i / 16, group = i / 32;
    switch (type) {
    case SWB_IQ1_S:
        return iq1_weight(b[2 + eight] + 256 * bits_at(b, 34 + 2 * group, eight % 4 * 3, 3), i,
                          bits_at(b, 34 + 2 * group, 12, 3), sign_at(b, 34 + 2 * group, 15));
    case SWB_IQ1_M:
        return iq1_weight(b[eight] + 256 * bits_at(b, 32, 4 * eight, 3), i,
                          bits_at(b, 48 + i / 64 * 2, sixteen % 4 * 3, 3),
                          sign_at(b, 32, 4 * eight + 3));
    case SWB_IQ2_XXS:
        return iq2_size(iq2_xxs_grid[b[2 + 8 * group + eight % 4]], i,
                        bits_at(b, 6 + 8 * group, 28, 4)) *
               one_of_eight_signs(b, 6 + 8 * group, eight % 4 * 7, i);
    case SWB_IQ2_XS:
        return iq2_size(iq2_xs_grid[bits_at(b, 2, 16 * eight, 9)], i,
                        bits_at(b, 66, 4 * sixteen, 4)) *
               one_of_eight_signs(b, 2, 16 * eight + 9, i);
    case SWB_IQ2_S:
        return iq2_size(iq2_s_grid[b[2 + eight] + 256 * bits_at(b, 66, 2 * eight, 2)], i,
                        bits_at(b, 74, 4 * sixteen, 4)) *
               sign_at(b, 34, i);
    case SWB_IQ3_XXS:
        return (bits_at(b, 66 + 4 * group, 28, 4) + 0.5) / 2 *
               iq3_xxs_levels[digit(iq3_xxs_grid[b[2 + four]], 8, i % 4)] *
               one_of_eight_signs(b, 66 + 4 * group, eight % 4 * 7, i);
    case SWB_IQ3_S:
        return (2 * bits_at(b, 106, 4 * group, 4) + 1) *
               (2 * digit(iq3_s_grid[b[2 + four] + 256 * bits_at(b, 66, four, 1)], 8, i % 4) + 1) *
               sign_at(b, 74, i);
    default: return NAN;
    }
}

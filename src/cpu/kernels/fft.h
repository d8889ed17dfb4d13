/* A radix-2 FFT of real data, in place: bin k has its real part at k and its imaginary part at
 * size - k. Each complex bin goes out as three real points, so that a complex product is three real
 * ones. The constants are the cosines of a quarter turn. */

enum { LARGEST_FFT = 64 };

TEMPLATE int bits_reversed(int index, int size) {
    int reversed = (index & 1) << 5 | (index & 2) << 3 | (index & 4) << 1 | (index & 8) >> 1 |
                   (index & 16) >> 3 | (index & 32) >> 5;
    return reversed / (LARGEST_FFT / size);
}

/* Joins the spectra of a block's two halves, or with `inverse` parts them, doubled. */
TEMPLATE void fft_block(vec *v, int length, const float *cosines, int size, bool inverse) {
    const int half = length / 2, quarter = length / 4;
    vec first = v[0];
    v[0] = first + v[half];
    v[half] = first - v[half];
    if (quarter && inverse) v[quarter] += v[quarter];
    if (quarter) v[half + quarter] *= vec_set(inverse ? -2.0F : -1.0F);
    UNROLLED
    for (int k = 1; k < quarter; k++) {
        const int turn = k * (size / length);
        const vec c = vec_set(cosines[turn]), s = vec_set(cosines[size / 4 - turn]);
        vec a = v[k], b = v[half - k], p = v[half + k], q = v[length - k];
        if (inverse) {
            v[k] = a + b;
            v[half - k] = q - p;
            v[half + k] = vec_fma(c, a - b, -(s * (q + p)));
            v[length - k] = vec_fma(c, q + p, s * (a - b));
        } else {
            vec real = vec_fma(c, p, s * q), imaginary = vec_fma(c, q, -(s * p));
            v[k] = a + real;
            v[half - k] = a - real;
            v[half + k] = imaginary - b;
            v[length - k] = imaginary + b;
        }
    }
}

TEMPLATE void fft_stages(vec *v, const float *cosines, int size, bool inverse) {
    UNROLLED
    for (int stage = 0; stage < 6; stage++) {
        const int length = inverse ? LARGEST_FFT >> stage : 2 << stage;
        UNROLLED
        for (int block = 0; block < size / length; block++) {
            fft_block(v + (ptrdiff_t)block * length, length, cosines, size, inverse);
        }
    }
}

TEMPLATE void fft_forward(const float *from, int64_t from_step, float *to, int64_t to_step,
                          const float *constants, int outputs, const line_epilogue *e, int size) {
    (void)outputs, (void)e;
    vec v[LARGEST_FFT];
    UNROLLED
    for (int i = 0; i < size; i++) v[i] = vec_load(from + bits_reversed(i, size) * from_step);
    fft_stages(v, constants, size, false);
    vec_store(to, v[0]);
    vec_store(to + to_step, v[size / 2]);
    UNROLLED
    for (int64_t k = 1; k < size / 2; k++) {
        vec_store(to + (3 * k - 1) * to_step, v[k] + v[size - k]);
        vec_store(to + 3 * k * to_step, v[k]);
        vec_store(to + (3 * k + 1) * to_step, v[size - k]);
    }
}

TEMPLATE void fft_inverse(const float *from, int64_t from_step, float *to, int64_t to_step,
                          const float *constants, int outputs, const line_epilogue *e, int size) {
    vec v[LARGEST_FFT];
    v[0] = vec_load(from) + e->bias;
    v[size / 2] = vec_load(from + from_step);
    UNROLLED
    for (int64_t k = 1; k < size / 2; k++) {
        vec shared = vec_load(from + (3 * k - 1) * from_step);
        v[k] = shared - vec_load(from + (3 * k + 1) * from_step);
        v[size - k] = shared + vec_load(from + 3 * k * from_step);
    }
    fft_stages(v, constants, size, true);
    UNROLLED
    for (int i = 0; i < size; i++) {
        if (i < outputs) store_output(to + i * to_step, v[bits_reversed(i, size)], e);
    }
}

LINES_KERNEL(fft_forward_8, fft_forward, 8, 2)
LINES_KERNEL(fft_forward_16, fft_forward, 16, 4)
LINES_KERNEL(fft_forward_32, fft_forward, 32, 8)
LINES_KERNEL(fft_forward_64, fft_forward, 64, 16)
LINES_KERNEL(fft_inverse_8, fft_inverse, 8, 2)
LINES_KERNEL(fft_inverse_16, fft_inverse, 16, 4)
LINES_KERNEL(fft_inverse_32, fft_inverse, 32, 8)
LINES_KERNEL(fft_inverse_64, fft_inverse, 64, 16)

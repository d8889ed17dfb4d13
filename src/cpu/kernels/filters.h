/* Transforming filters in f32, for the Winograd solvers that do so as they go. */

TEMPLATE void filter_points_of(const sw_filter_points *job, int points) {
    const sw_filter_points f = *job;
    vec matrix[8][SW_COMPACT_TAPS];
    UNROLLED
    for (int i = 0; i < points * SW_COMPACT_TAPS; i++)
        matrix[i / SW_COMPACT_TAPS][i % SW_COMPACT_TAPS] = vec_set(f.matrix[i]);
    const int64_t row_pitch = SW_COMPACT_TAPS * f.width;
    for (int64_t channel = 0; channel < f.depth; channel++)
        for (int64_t i = 0; i < f.width; i += LANES) {
            const float *from = f.filters + channel * f.rows * row_pitch + i;
            vec line[SW_COMPACT_TAPS] = {{0}};
            for (int64_t row = f.first_row; row < f.end_row; row++) {
                const vec weight = vec_set(f.row_weights[row]);
                UNROLLED
                for (int64_t t = 0; t < SW_COMPACT_TAPS; t++)
                    line[t] =
                        vec_fma(vec_load(from + row * row_pitch + t * f.width), weight, line[t]);
            }
            float *to = f.to + channel * f.width + i;
            UNROLLED
            for (int64_t p = 0; p < points; p++)
                vec_store(to + p * f.point_pitch,
                          vec_fma(line[2], matrix[p][2],
                                  vec_fma(line[1], matrix[p][1], line[0] * matrix[p][0])));
        }
}

static void filter_points(const sw_filter_points *job) {
    assert(job->points == 6 || job->points == 8);
    if (job->points == 6) filter_points_of(job, 6);
    else filter_points_of(job, 8);
}

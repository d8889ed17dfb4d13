/* A filter that slides along one axis with its lanes across another. Each loaded vector serves all
 * the outputs whose window holds it. */

enum { MAX_STEPS = 8 };

TEMPLATE void slide_run(vec acc[MAX_STEPS], const float *x, int64_t x_step, const float *w,
                        int64_t w_pitch, int steps, int taps) {
    vec weight[SW_MAX_RUN_TAPS];
    UNROLLED
    for (int t = 0; t < taps; t++) {
        weight[t] = w_pitch ? vec_load(w + t * w_pitch) : vec_set(w[t]);
    }
    UNROLLED
    for (int i = 0; i < steps + taps - 1; i++) {
        vec value = vec_load_once(x + i * x_step);
        UNROLLED
        for (int t = 0; t < taps; t++) {
            if (i - t >= 0 && i - t < steps) acc[i - t] = vec_fma(weight[t], value, acc[i - t]);
        }
    }
}

TEMPLATE void slide_steps(const sw_depthwise *job, int64_t first, int steps) {
    const sw_depthwise d = *job;
    for (int64_t lane = 0; lane < d.width; lane += LANES) {
        const float *w = d.w_pitch ? d.w + lane : d.w;
        vec acc[MAX_STEPS];
        vec bias = !d.bias ? vec_set(0) : d.w_pitch ? vec_load(d.bias + lane) : vec_set(*d.bias);
        UNROLLED
        for (int s = 0; s < steps; s++) acc[s] = bias;

        if (d.store.residual) {
            UNROLLED
            for (int s = 0; s < steps; s++)
                fetch_early(d.store.residual, (first + steps + s) * d.y_step + lane * 4);
        }
        for (const sw_tap_run *run = d.runs; run < d.runs + d.run_count; run++) {
            const float *x = d.x + first * d.x_step + lane + run->offset;
            switch (run->taps) {
            case 1: slide_run(acc, x, d.x_step, w, d.w_pitch, steps, 1); break;
            case 2: slide_run(acc, x, d.x_step, w, d.w_pitch, steps, 2); break;
            case 3: slide_run(acc, x, d.x_step, w, d.w_pitch, steps, 3); break;
            case 4: slide_run(acc, x, d.x_step, w, d.w_pitch, steps, 4); break;
            case 5: slide_run(acc, x, d.x_step, w, d.w_pitch, steps, 5); break;
            case 6: slide_run(acc, x, d.x_step, w, d.w_pitch, steps, 6); break;
            default: slide_run(acc, x, d.x_step, w, d.w_pitch, steps, 7); break;
            }
            w += run->taps * (d.w_pitch ? d.w_pitch : 1);
        }
        char *y = d.y + first * d.y_step + lane * 4;
        int count = (int)sw_min(d.width - lane, LANES);
        if (d.store.residual) {
            const char *residual = d.store.residual + first * d.y_step + lane * 4;
            UNROLLED
            for (int s = 0; s < steps; s++)
                acc[s] = vec_fma(load_first_as(SW_F32, residual + s * d.y_step, count),
                                 vec_set(d.store.residual_scale), acc[s]);
        }
        clamp_vectors(acc, steps, &d.store.activation);
        UNROLLED
        for (int s = 0; s < steps; s++) vec_store_first(y + s * d.y_step, acc[s], count);
    }
}

static void depthwise(const sw_depthwise *job) {
    int64_t parts = sw_ceil_div(job->steps, MAX_STEPS);
    int64_t shortest = job->steps / parts, longer = job->steps % parts;
    for (int64_t part = 0, first = 0; part < parts; part++) {
        int64_t steps = shortest + (part < longer);
        switch (steps) {
        case 1: slide_steps(job, first, 1); break;
        case 2: slide_steps(job, first, 2); break;
        case 3: slide_steps(job, first, 3); break;
        case 4: slide_steps(job, first, 4); break;
        case 5: slide_steps(job, first, 5); break;
        case 6: slide_steps(job, first, 6); break;
        case 7: slide_steps(job, first, 7); break;
        default: slide_steps(job, first, 8); break;
        }
        first += steps;
    }
}

/* The loops that lie between a chain's matmuls and convolutions, compiled for each instruction set.
 */
#ifndef PLUGIN_LOOPS_H
#define PLUGIN_LOOPS_H

#include <stdint.h>
#include <stridewise/stridewise.h>

enum { QUERIES = 64 }; /* in a block of attention; each is a lane of the vectors */

/* A softmax that has seen some of its keys. */
typedef struct {
    float largest[QUERIES], total[QUERIES];
} softmax_so_far;

typedef struct {
    double count, mean, squares; /* the last is the sum of squared distances from the mean */
} moments;

typedef struct {
    /* Turns scores[key][query] into exp(score - largest), and moves the state on. The sums so far,
     * [channel][query], are restated for the new largest scores. */
    void (*add_keys)(softmax_so_far *state, float *scores, int64_t keys, float *sums,
                     int64_t channels);
    moments (*measure)(const float *x, int64_t count);
    /* y = activation((x - shift) * scale + offset), where that is none or SiLU. y may be x. */
    void (*normalize)(float *y, const float *x, int64_t count, float shift, float scale,
                      float offset, sw_activation activation);
    /* y = value * activation(gate), where that is SiLU or tanh GELU. y may be either. */
    void (*gate)(float *y, const float *value, const float *gate, int64_t count,
                 sw_activation activation);
} loops;

const loops *loops_for(const char *isa);

#endif

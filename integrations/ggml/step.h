/* One piece of our work, as a node for ggml's CPU backend. */
#ifndef PLUGIN_STEP_H
#define PLUGIN_STEP_H

#include "attention.h"
#include "pointwise.h"

typedef enum { PLANNED, ATTENTION, POINTWISE } step_kind;

typedef struct {
    tensor node;
    char longer_name[256]; /* a program may raise GGML_MAX_NAME, which moves the fields after it */
    step_kind kind;
    union {
        struct {
            work work;
            const sw_plan *plan;
            bool copies_x;
            sw_layout unwidened; /* of the filters after upsampling; else of rank 0 */
        };
        attention attention;
        pointwise pointwise;
    };
    workshop *shop;
    atomic_bool done;
} step;

/* Makes s->node, to stand in for `last`. The step must not move afterwards. */
void make_stand_in(step *s, const tensor *last);

#endif

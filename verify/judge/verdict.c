#include "judge/verdict.h"

const char *const verdict_names[VERDICT_COUNT] = {
    "pass", "wrong", "imprecise", "stray-write", "crash", "timeout", "harness-error", "unsupported", "skipped"};

const char *const fault_names[FAULT_COUNT] = {
    "", "stride-ignored", "offset-ignored", "layout-confused", "broadcast-ignored",
    "alignment-assumed", "type-misread", "axes-swapped", "kernel-flipped", "batch-ignored",
    "output-permuted", "parameter-ignored", "padding-read", "output-tail", "reduction-tail",
    "out-of-bounds-read", "stale-output", "index-overflow", "grid-limit", "low-precision",
    "half-overflow", "subnormal-flush", "stale-plan", "race", "thread-dependent", "unexplained"};

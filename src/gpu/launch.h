/* One run of one GPU kernel. A plan is a list of them, and each waits for the one before. */
#ifndef SW_GPU_LAUNCH_H
#define SW_GPU_LAUNCH_H

#include <stdbool.h>
#include <stdint.h>

#include "gpu/kernels/parameters.h"

/* The caller's buffers. The first are in the order of the tracks. */
typedef enum { SW_FROM_BIAS_GRADIENT = SW_GPU_OPERANDS, SW_FROM_WORKSPACE, SW_SOURCES } sw_source;

/* The last is CUDA's alone. */
typedef enum { SW_PLAIN, SW_STRIPS, SW_DOTS, SW_COPY, SW_TILES, SW_PIPELINED } sw_gpu_kernel;
enum { SW_PORTABLE_KERNELS = SW_PIPELINED };

/* Bytes from the source's pointer. The track's address 0 is `start`, which may be anywhere. */
typedef struct {
    sw_source source;
    int64_t low, bytes; /* no bytes if the operand is absent */
    uint64_t start;
    uint32_t alignment; /* of every element, if low's address has it; 0 if they have none */
} sw_binding;

typedef struct {
    sw_gpu_kernel kernel;
    uint32_t shape[SW_SHAPE_WORDS], shared_words;
    bool large;   /* enough to repay a kernel that is compiled for its choices */
    double steps; /* as sw_gpu_limits counts them */
    sw_binding operand[SW_GPU_OPERANDS];
    uint32_t word[SW_PARAMETER_WORDS];
} sw_launch;

#endif

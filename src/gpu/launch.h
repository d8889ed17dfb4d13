/* One run of one GPU kernel. A loaded plan is a list of them, and each waits for the one before. */
#ifndef SW_GPU_LAUNCH_H
#define SW_GPU_LAUNCH_H

#include "gpu/prelude/parameters.h"
#include "solver/plan.h"

/* A kernel's compiled forms. Each module defines the struct for itself. */
typedef struct sw_gpu_code sw_gpu_code;

/* The bytes of an operand that a launch touches, counted from the buffer's pointer. */
typedef struct {
    sw_buffer buffer;
    int64_t low, bytes; /* no bytes if the operand is absent */
    uint64_t start;     /* the operand's offset at index 0, which may lie outside those bytes */
    uint32_t alignment; /* of every element, if low's address has it; 0 if they have none */
    uint32_t wide;      /* what low's address needs for SW_WIDE; 0 if the layout rules that out */
} sw_binding;

/* All that a kernel is told before the buffers are known. */
typedef struct {
    sw_contraction_parameters contraction;
    sw_halo_parameters halo;
} sw_launch_parameters;

typedef struct {
    const sw_gpu_code *code;
    uint32_t config[SW_CONFIG_WORDS], shared_words;
    bool large;   /* enough to repay compiling the kernel for its specialization constants */
    double steps; /* as sw_gpu_limits counts them */
    sw_binding operand[SW_GPU_OPERANDS];
    sw_launch_parameters parameters;
} sw_launch;

/* The value of SW_SPEC_ALIGNED, given the address of each operand's `low`. */
uint32_t sw_alignment_at(const sw_launch *launch, const uint64_t address[SW_GPU_OPERANDS]);

/* Adds a child that is this launch. The operands' buffers are the child's own. `cost` is a rough
 * count of instructions, over all of the device's threads. */
sw_status sw_add_launch(sw_plan *parent, const sw_launch *launch, const sw_views *views,
                        double cost, sw_error *error);

#endif

/* What the stridewise tool drives. To test your own kernel, build a shared library that exports
 * swb_backend_v1, and run `stridewise test -b plugin:./yours.so`. It needs nothing but this header.
 *
 * The verifier owns all memory and hands over whole allocations, gaps included. Pass the strides on
 * to your kernel as they are, or decline the problem: never make an operand dense here.
 *
 * A backend runs in a process of its own, on one thread, with one plan at a time.
 *
 * Structs that begin with a size may gain fields at the end, and the others never change. You may
 * ignore a later field; before you use one, check that the struct's size reaches it. Whatever
 * changes the right answer comes with a new SWB_VERSION, and is offered only to a backend whose
 * `version` has reached that. Decline what you do not compute. Compare the values of enums for
 * equality only, since their order means nothing. */
#ifndef STRIDEWISE_BACKEND_H
#define STRIDEWISE_BACKEND_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It rises with each release that adds an op, a type, an activation, an operand or a parameter. */
#define SWB_VERSION 1

enum {
    SWB_MAX_RANK = 5,
    SWB_MAX_SPATIAL = 3,
    SWB_MAX_OPERANDS = 8,
    SWB_TEXT = 256,
    SWB_TYPE_NAME = 24
};

typedef enum swb_operand {
    SWB_X,
    SWB_W,
    SWB_Y,
    SWB_BIAS,
    SWB_RESIDUAL,
    SWB_IDS,
    /* Floats, shaped like a bias. It multiplies 8-bit sums, or else SWB_PRELU's negative values. */
    SWB_SCALE,
    SWB_GATE /* [N, C]. It multiplies each channel of each image of a convolution's x. */
} swb_operand;

/* Besides ids, integers occur only in an SWB_CONV whose x and w both have 8 bits. Its sums are
 * exact modulo 2^32, and an integer y is rounded to even and saturates. */
typedef enum swb_type {
    SWB_F32,
    SWB_F16,
    SWB_BF16,
    SWB_I8,
    SWB_U8,
    SWB_I32,
    /* A matmul's w may be quantized, as in ggml. */
    SWB_Q4_0,
    SWB_Q4_1,
    SWB_Q5_0,
    SWB_Q5_1,
    SWB_Q8_0,
    SWB_Q1_0,
    SWB_Q2_0,
    SWB_Q2_K,
    SWB_Q3_K,
    SWB_Q4_K,
    SWB_Q5_K,
    SWB_Q6_K,
    SWB_IQ4_NL,
    SWB_IQ4_XS,
    SWB_TQ1_0,
    SWB_TQ2_0,
    SWB_MXFP4,
    SWB_NVFP4,
    SWB_TQ3_1S,
    SWB_TQ4_1S,
    /* From version 1. A backend of version 0 gets these by name, as SWB_OTHER. */
    SWB_IQ1_S,
    SWB_IQ1_M,
    SWB_IQ2_XXS,
    SWB_IQ2_XS,
    SWB_IQ2_S,
    SWB_IQ3_XXS,
    SWB_IQ3_S,
    SWB_F8_E4M3,
    SWB_OTHER = 1024 /* and any value above it: go by the tensor's type_name */
} swb_type;

/* Shapes are in PyTorch's order. `in`, `out` and `kernel` are one to three axes. */
typedef enum swb_op {
    SWB_CONV,           /* x [N, C, in], w [K, C / groups, kernel], y [N, K, out] */
    SWB_CONV_TRANSPOSE, /* x [N, C, in], w [C, K / groups, kernel], y [N, K, out] */
    /* The same sums as SWB_CONV_TRANSPOSE. x is the gradient of a convolution's output, and y of
     * its input. pad_after is less by the inputs at the end that the stride leaves unread. */
    SWB_CONV_BACKWARD_DATA,
    /* x [N, C, in]; w [N, K, out], the gradient of the output; y [K, C / groups, kernel], that of
     * the weights. A bias is a second output here: its gradient. */
    SWB_CONV_BACKWARD_WEIGHTS,
    SWB_IM2COL,   /* x [N, C, in], y [N, out, C * kernel] */
    SWB_COL2IM,   /* x [N, in, C * kernel], y [N, C, out] */
    SWB_MATMUL,   /* x [A * a, B * b, n, k], w [A, B, m, k], y [A * a, B * b, n, m] */
    SWB_MATMUL_ID /* x [n, used or 1, k], w [experts, m, k], ids [n, used], y [n, used, m] */
} swb_op;

typedef enum swb_activation {
    SWB_LINEAR,
    SWB_RELU,
    SWB_CLAMP,
    SWB_SILU,
    SWB_GELU,
    SWB_LEAKY_RELU, /* a negative value is multiplied by activation_alpha */
    SWB_PRELU,      /* or by its channel's entry of SWB_SCALE */
    SWB_GELU_TANH,
    SWB_SIGMOID,
    SWB_TANH,
    SWB_HARDSIGMOID, /* x / 6 + 1 / 2, clamped to [0, 1] */
    SWB_HARDSWISH    /* x times that */
} swb_activation;

enum {
    SWB_ALLOW_F16 = 1,
    SWB_ALLOW_BF16 = 2,
    SWB_ALLOW_TF32 = 4,
    SWB_ALLOW_INT8 = 8,
    SWB_NO_TRANSFORM = 16
};

/* Element [i0, i1, ...] lies offset + i0 * stride[0] + ... bytes into its allocation. The last axis
 * of a quantized type has its extent in weights, and its stride from block to block. */
typedef struct swb_tensor {
    swb_type type;
    int rank; /* 0 if the operand is absent */
    int64_t extent[SWB_MAX_RANK], stride[SWB_MAX_RANK];
    int64_t offset;
    int block_length, block_bytes; /* 1 and the element's size, unless it is quantized */
    char type_name[SWB_TYPE_NAME];
} swb_tensor;

/* y = activation(op(x, w) + bias + residual). Geometry is listed slowest axis first. */
typedef struct swb_problem {
    size_t size;
    swb_op op;
    swb_tensor operand[SWB_MAX_OPERANDS]; /* by swb_operand */
    int64_t groups;
    int64_t kernel[SWB_MAX_SPATIAL], stride[SWB_MAX_SPATIAL], dilation[SWB_MAX_SPATIAL];
    int64_t pad_before[SWB_MAX_SPATIAL], pad_after[SWB_MAX_SPATIAL]; /* negative: crop */
    swb_activation activation;
    float clamp_min, clamp_max;
    int residual_is_y; /* the residual then has y's layout and allocation */
    uint32_t policy;
    int threads;
    size_t workspace_limit; /* in bytes; 0: none. A plan that asks for more is not run */
    /* Above 1, runs are to be timed on weights that are not in cache: make so many copies of w in
     * upload, and take the next in each run. */
    int64_t weight_copies;
    double activation_alpha; /* the parameter of an activation that takes one; otherwise 0 */
    /* The residual counts as r = (residual - residual_zero_point) * residual_scale. An 8-bit
     * convolution sums (x - x_zero_point) * (w - w_zero_point), and padding adds nothing. With
     * SWB_SCALE, y = activation(sum * scale + bias + r) / y_scale + y_zero_point, as closely as f32
     * allows. All are 0 where they do not apply, and a scale of 0 means 1. */
    double residual_scale, y_scale;
    int x_zero_point, w_zero_point, residual_zero_point, y_zero_point;
    int residual_last; /* r is added after the activation */
} swb_problem;

typedef struct swb_buffers {
    size_t size;
    char *data[SWB_MAX_OPERANDS]; /* allocations, aligned to 64 bytes */
    size_t bytes[SWB_MAX_OPERANDS];
    /* This many bytes before and after each allocation are watched too. A backend with memory of
     * its own copies them along. */
    size_t guard;
    void *workspace;
} swb_buffers;

typedef enum swb_status { SWB_OK, SWB_UNSUPPORTED, SWB_FAILED } swb_status;

typedef enum swb_precision { SWB_AS_F32, SWB_AS_TF32, SWB_AS_F16, SWB_AS_BF16 } swb_precision;

/* What a backend says about a plan. It arrives zeroed: f32 throughout, no workspace. */
typedef struct swb_report {
    size_t size;
    char message[SWB_TEXT]; /* why a call declined or failed */
    char solver[64];        /* the name to show, if not the one asked for */
    swb_precision operands; /* what x and w are rounded to, by design */
    swb_precision sums;
    int transform;          /* Winograd or FFT: rounding spreads over a tile */
    int slow;               /* a reference solver, left out of large cases unless named */
    size_t workspace_bytes; /* wanted from the verifier, which poisons and guards it */
    size_t own_bytes;       /* that the backend will allocate; counts towards the memory limit */
    int x_in_8_bits;        /* a matmul rounds x so, in blocks of 32 to 256 with a scale each */
    double seconds; /* `run` may give its time by the device's clock, in place of the host's */
    /* 4 or 8: a matmul rounds x to FP4 (E2M1) or FP8 (E4M3), with shared scales. */
    int x_float_bits;
    int sums_truncate; /* each addition rounds toward zero, as on tensor cores */
} swb_report;

typedef struct swb_options {
    size_t size;
    const char *argument;    /* what follows the colon in the backend's name, or "" */
    const char *ggml_folder; /* or "" */
    int timing;              /* runs will be timed: prepare weights in upload, not in run */
} swb_options;

/* Only `plan` and `run` are required. */
typedef struct swb_backend {
    size_t size;
    /* On success, report->message says whose kernels these are. Decline if the device is absent. */
    swb_status (*open)(const swb_options *options, void **state, swb_report *report);
    /* Lists the solvers of an op; NULL ends the list. */
    const char *(*solver)(void *state, swb_op op, int index);
    /* Accepts or declines. `solver` is NULL to ask for the backend's own choice; if it has none,
     * it declines, and each solver is tried. `problem` stays valid until release. */
    swb_status (*plan)(void *state, const swb_problem *problem, const char *solver, void **plan,
                       swb_report *report);
    /* Before each set of runs: copy every allocation, y's too, to the device. */
    swb_status (*upload)(void *plan, const swb_buffers *buffers, swb_report *report);
    /* Computes, and returns when the result is complete. This alone is timed. */
    swb_status (*run)(void *plan, const swb_buffers *buffers, swb_report *report);
    /* Copies every allocation back, the inputs' too. */
    swb_status (*download)(void *plan, const swb_buffers *buffers, swb_report *report);
    void (*release)(void *plan);
    /* Lists what can follow the colon in the backend's name; NULL ends the list. */
    const char *(*device)(void *state, int index);
    /* `find` has found this plan fastest. On success, report->message says where that is kept. */
    swb_status (*remember)(void *plan, swb_report *report);
    /* SWB_VERSION. A problem with anything from a later header never reaches the
     * backend, and counts as unsupported. 0 stands for the header of release 0.1.0. */
    int version;
} swb_backend;

/* Whether a problem has a scale, a gate, a zero point, or a residual that is scaled or comes last.
 * A backend that computes none of those can decline by this. */
static inline int swb_has_factors(const swb_problem *p) {
    if (p->size <= offsetof(swb_problem, residual_last)) return 0;
    return p->operand[SWB_SCALE].rank || p->operand[SWB_GATE].rank || p->x_zero_point ||
           p->w_zero_point || p->residual_scale != 0 || p->residual_last;
}

#ifdef _WIN32
#define SWB_EXPORT __declspec(dllexport)
#elif defined(__GNUC__)
#define SWB_EXPORT __attribute__((visibility("default")))
#else
#define SWB_EXPORT
#endif

/* Yours to define. What it returns must stay valid. */
SWB_EXPORT const swb_backend *swb_backend_v1(void);

#ifdef __cplusplus
}
#endif

#endif

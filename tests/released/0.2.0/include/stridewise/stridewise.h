/* Stridewise: convolution, its gradients, im2col, col2im and quantized matmul on any strides.
 *
 * Describe the operands with sw_layout and the operation with sw_problem. Then call sw_compute, or
 * make an sw_plan and run it many times.
 *
 * Every struct begins with its own size and only ever gains fields at the end. Zero it, set `size`
 * to sizeof the struct, and fill in what you need: zero means the default.
 *
 * Enums gain values at the end. A field or value that the loaded library is too old for gives
 * SW_UNSUPPORTED.
 *
 * No function aborts or prints. Each `error` argument may be NULL, and its message means something
 * only after a status other than SW_OK. A returned string lasts as long as the program, except that
 * those of sw_context_device and sw_context_find_db go with their context. */
#ifndef STRIDEWISE_STRIDEWISE_H
#define STRIDEWISE_STRIDEWISE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) && !defined(_WIN32)
#define SW_API __attribute__((visibility("default")))
#else
#define SW_API
#endif

#define SW_VERSION "0.2.0"
#define SW_VERSION_NUMBER 200 /* major * 10000 + minor * 100 + patch */
#define SW_MAX_RANK 6
#define SW_MAX_SPATIAL 3

/* The version of the library that is loaded; SW_VERSION is that of this header. */
SW_API const char *sw_version(void);

/* ---- Errors ---- */

typedef enum sw_status {
    SW_OK = 0,
    SW_INVALID,     /* the arguments describe nothing that could be computed */
    SW_UNSUPPORTED, /* valid, but not with the solver, device or limit that was asked for */
    SW_OUT_OF_MEMORY,
    SW_DEVICE_FAILED /* a GPU was lost, or its driver returned an error */
} sw_status;

typedef struct sw_error {
    size_t size;       /* may be 0, to get the message alone */
    char message[256]; /* one line that names the argument at fault */
} sw_error;

SW_API const char *sw_status_name(sw_status status);

/* ---- Layouts ---- */

/* Float types mix freely. Integer types are for SW_OP_CONV with x and w both of 8 bits: its sums
 * are exact modulo 2^32, and y, bias and residual may have any type. An integer y is rounded to
 * even and saturates. Without sw_problem's `scale`, its only activations are ReLU and clamp. */
typedef enum sw_type {
    SW_F32 = 0,
    SW_F16,
    SW_BF16,
    SW_I8,
    SW_U8,
    SW_I32,
    /* For a matmul's w: blocks along its last axis, byte for byte as in GGUF files. */
    SW_Q4_0,
    SW_Q4_1,
    SW_Q5_0,
    SW_Q5_1,
    SW_Q8_0,
    SW_Q1_0,
    SW_Q2_0,
    SW_Q2_K,
    SW_Q3_K,
    SW_Q4_K,
    SW_Q5_K,
    SW_Q6_K,
    SW_IQ4_NL,
    SW_IQ4_XS,
    SW_TQ1_0,
    SW_TQ2_0,
    SW_MXFP4,
    SW_NVFP4,
    SW_TQ3_1S,
    SW_TQ4_1S,
    SW_IQ1_S,
    SW_IQ1_M,
    SW_IQ2_XXS,
    SW_IQ2_XS,
    SW_IQ2_S,
    SW_IQ3_XXS,
    SW_IQ3_S,
    SW_F8_E4M3 /* OCP's FP8, with a byte for each weight and no scale; also only for a matmul's w */
} sw_type;

/* As ggml spells it, such as "q4_K"; NULL past the last type. ggml's numbers differ from ours, and
 * between its forks, so match types by name. */
SW_API const char *sw_type_name(sw_type type);

/* Element [i0, i1, ...] lies at pointer + i0 * stride[0] + i1 * stride[1] + ... bytes.
 *
 * An input may have any strides, zero and negative ones too, and any alignment. An output's axes,
 * sorted by stride, must nest, so that no two elements overlap. Extents may be zero.
 *
 * With a quantized type, the last extent counts weights and must be a whole number of blocks. The
 * last stride is from one block to the next.
 *
 * It is returned by value, so this one struct will never gain a field. */
typedef struct sw_layout {
    size_t size;
    sw_type type;
    int rank;
    int64_t extent[SW_MAX_RANK];
    int64_t stride[SW_MAX_RANK];
} sw_layout;

/* Layouts without gaps: the last axis fastest (NCHW), or axis 1 fastest (NHWC). A bad argument
 * gives a layout that planning refuses. */
SW_API sw_layout sw_layout_packed(sw_type type, int rank, const int64_t *extent);
SW_API sw_layout sw_layout_channels_last(sw_type type, int rank, const int64_t *extent);

/* ---- Problems ---- */

/* `in`, `out` and `kernel` stand for one to three spatial axes, slowest first. */
typedef enum sw_op {
    /* x [N, C, in], w [K, C / groups, kernel], bias [K], residual and y [N, K, out].
     * y = activation(correlation(x, w) + bias + residual) */
    SW_OP_CONV = 0,
    /* x [N, C, in], y [N, out, C * kernel]. A row of y is a patch, with the channel slowest. */
    SW_OP_IM2COL,
    /* x [N, C, in], w [C, K / groups, kernel], bias [K], residual and y [N, K, out].
     * Input i reaches output i * stride + tap * dilation - pad_before. The epilogue is
     * SW_OP_CONV's. */
    SW_OP_CONV_TRANSPOSE,
    /* The same op. Give a convolution's own w and geometry, the gradient of its output as x, and
     * the gradient of its input as y. */
    SW_OP_CONV_BACKWARD_DATA = SW_OP_CONV_TRANSPOSE,
    /* x [N, C, in] is a convolution's input, and w [N, K, out] the gradient of its output.
     * y [K, C / groups, kernel] = the gradient of its weights + residual. */
    SW_OP_CONV_BACKWARD_WEIGHTS,
    /* x [N, in, C * kernel], y [N, C, out]. Adds each patch where SW_OP_CONV_TRANSPOSE would. */
    SW_OP_COL2IM,
    /* x [A * a, B * b, n, k], w [A, B, m, k], bias [m], residual and y [A * a, B * b, n, m]; one or
     * both of the leading axes may be left out. y = activation(x w' + bias + residual), and
     * neighbouring slices of x share a slice of w. */
    SW_OP_MATMUL,
    /* x [n, used or 1, k], w [experts, m, k], ids [n, used] in SW_I32, y [n, used, m]. Each row of
     * y takes the slice of w that its id names. The epilogue is SW_OP_MATMUL's. */
    SW_OP_MATMUL_ID
} sw_op;

typedef enum sw_activation {
    SW_ACTIVATION_NONE = 0,
    SW_ACTIVATION_RELU,
    SW_ACTIVATION_CLAMP,
    SW_ACTIVATION_SILU,
    SW_ACTIVATION_GELU,       /* the erf form */
    SW_ACTIVATION_LEAKY_RELU, /* a negative value is multiplied by activation_alpha */
    SW_ACTIVATION_PRELU,      /* a negative value is multiplied by its channel's `slope` */
    SW_ACTIVATION_GELU_TANH,
    SW_ACTIVATION_SIGMOID,
    SW_ACTIVATION_TANH,
    SW_ACTIVATION_HARDSIGMOID, /* x / 6 + 1 / 2, clamped to [0, 1] */
    SW_ACTIVATION_HARDSWISH    /* x times that */
} sw_activation;

/* What the arithmetic may do. By default operands are never narrowed, sums are f32, and transform
 * methods are allowed. A permission is not a demand: sw_plan_roundings says which are used. */
enum {
    SW_POLICY_F16 = 1,
    SW_POLICY_BF16 = 2,
    SW_POLICY_TF32 = 4,
    SW_POLICY_INT8 = 8, /* a matmul's x, in blocks of 32 with a scale each, where w is quantized */
    SW_POLICY_NO_TRANSFORM = 16 /* no Winograd or FFT, which spread a NaN over a tile */
};

/* On each spatial axis, `out` must be
 *     floor((in + pad_before + pad_after - window) / stride) + 1, or 0 if that is negative,
 * where window = (kernel - 1) * dilation + 1. A negative pad crops. A transposed convolution or
 * col2im has (in - 1) * stride + window - pad_before - pad_after + output padding, where the output
 * padding is whatever y's extent makes it, below the stride or the dilation. */
typedef struct sw_problem {
    size_t size;
    sw_op op;
    uint32_t policy;
    const sw_layout *x, *w, *y;       /* im2col and col2im have no w */
    const sw_layout *bias, *residual; /* optional */
    int64_t groups;                   /* 0 means 1, as for stride and dilation */
    int64_t stride[SW_MAX_SPATIAL];   /* from [0], slowest axis first: {H, W} in 2-D */
    int64_t dilation[SW_MAX_SPATIAL];
    int64_t pad_before[SW_MAX_SPATIAL];
    int64_t pad_after[SW_MAX_SPATIAL];
    int64_t kernel[SW_MAX_SPATIAL]; /* im2col and col2im; for the rest, 0 or the filters' */
    sw_activation activation;
    float clamp_min, clamp_max;     /* read only for SW_ACTIVATION_CLAMP */
    const sw_layout *bias_gradient; /* backward-weights only, and optional: a second output, [K] */
    const sw_layout *ids;           /* matmul-id only */
    double activation_alpha;        /* read only for an activation that names it */
    const sw_layout *slope;         /* SW_ACTIVATION_PRELU only: in floats, shaped like a bias */
    /* Optional, for a plain or transposed convolution of floats: [N, C], by which each channel of
     * each image of x is multiplied first, as in a squeeze-and-excitation block. */
    const sw_layout *gate;
    double residual_scale; /* multiplies the residual; 0 means 1 */
    int64_t residual_last; /* non-zero: the residual is added after the activation */

    /* The rest is for 8-bit convolutions. The sums are of (x - x_zero_point) * (w - w_zero_point),
     * and padding adds nothing. A zero point must be a value of its operand's type. With `scale`,
     * which is [K] in floats, the epilogue works in f32, and requantizes:
     *     r = (residual - residual_zero_point) * residual_scale
     *     y = activation(sum * scale + bias + r) / y_scale + y_zero_point
     * Without it the epilogue is exact, and the residual and y take no scale or zero point. */
    const sw_layout *scale;
    double y_scale; /* 0 means 1 */
    int32_t x_zero_point, w_zero_point, residual_zero_point, y_zero_point;
} sw_problem;

/* Writes y's extents, which are as many as x's, and checks the rest of the problem. It does not
 * read problem->y. Backward-weights needs `kernel` to be set, since a stride leaves it in doubt.
 * `output_padding` is NULL, or has a value for each spatial axis, which must be 0 except in a
 * transposed convolution or col2im. Nothing is written unless the status is SW_OK. */
SW_API sw_status sw_output_shape(const sw_problem *problem, const int64_t *output_padding,
                                 int64_t *extent, sw_error *error);

/* Each operand's pointer is the address of its element [0, 0, ...]. No element of y may also be an
 * input, except that the residual may be y itself, with y's layout. Any other input with y's very
 * address is SW_INVALID. */
typedef struct sw_buffers {
    size_t size;
    const void *x, *w, *bias, *residual;
    void *y;
    const void *packed_weights; /* from sw_plan_pack, in place of w where the plan packs */
    void *workspace;            /* any alignment, any contents */
    size_t workspace_size;
    void *bias_gradient;
    /* An id that is out of range is SW_INVALID, and nothing is written. On a GPU, where the host
     * cannot see it, its row of y becomes NaN. */
    const void *ids;
    /* GPUs only: a cudaStream_t, or the address of an sw_vulkan_stream. The work is put there, and
     * the call returns at once. With NULL it runs on the context's own, and the call waits. */
    const void *stream;
    /* Optional, and not with a stream: gets the run's time, by the device's clock. */
    double *seconds;
    const void *slope, *gate, *scale;
} sw_buffers;

/* Computes a problem in one call, on every core of the CPU. It allocates its own workspace. */
SW_API sw_status sw_compute(const sw_problem *problem, const sw_buffers *buffers, sw_error *error);

/* ---- Contexts ---- */

/* Must call body(argument, i) once for each i below `workers`, in any order and on any threads, and
 * return when all calls have. The calls never wait for each other. */
typedef void sw_parallel_for(void *user, int workers, void (*body)(void *argument, int worker),
                             void *argument);

typedef struct sw_context_options {
    size_t size;
    /* NULL or "cpu"; "cuda" for the thread's current GPU; "vulkan" for the best; "cuda:N",
     * "vulkan:N". */
    const char *device;
    /* The widest instruction set to use: "generic", "avx2", "avx512" or "neon". NULL means the
     * environment variable STRIDEWISE_ISA, or else no limit. */
    const char *isa;
    int threads;                   /* 0: as many as OpenMP would use */
    sw_parallel_for *parallel_for; /* NULL: OpenMP, whose threads do not survive fork() */
    void *user;                    /* passed to parallel_for */
    /* The file in which sw_find keeps its choices, or "" for none. NULL means the environment
     * variable STRIDEWISE_FIND_DB, or else a file in the user's cache folder. */
    const char *find_db;
    const void *native; /* optional: the caller's own device, as in stridewise/vulkan.h */
} sw_context_options;

/* Immutable, so threads may share one. A plan may outlive its context, but goes on using that
 * context's parallel_for, user and native device. */
typedef struct sw_context sw_context;

/* `options` may be NULL, as may whatever is to be destroyed or freed. */
SW_API sw_status sw_context_create(const sw_context_options *options, sw_context **context,
                                   sw_error *error);
SW_API void sw_context_destroy(sw_context *context);
SW_API const char *sw_context_device(const sw_context *context); /* in words, for people */
SW_API const char *sw_context_isa(const sw_context *context);
SW_API int sw_context_threads(const sw_context *context);
SW_API const char *sw_context_find_db(const sw_context *context);

/* The name of the device's solver number `index` for an op, or NULL past the last. */
SW_API const char *sw_solver_name(const sw_context *context, sw_op op, int index);

/* ---- Memory ---- */

/* Vulkan's plans take addresses from sw_allocate or sw_wrap, and CUDA's any device pointer. The
 * host may add offsets to them, but must not read or write there. Free them before their context.
 * On the CPU these are plain memory. Each of these calls needs a context. */
SW_API sw_status sw_allocate(const sw_context *context, size_t bytes, void **address,
                             sw_error *error);
SW_API void sw_free(const sw_context *context, void *address);

/* An address for the caller's VkBuffer, which `native` points to. sw_free leaves that alone. */
SW_API sw_status sw_wrap(const sw_context *context, const void *native, size_t bytes,
                         void **address, sw_error *error);

/* Both wait until the copy is done. */
SW_API sw_status sw_upload(const sw_context *context, void *to, const void *from, size_t bytes,
                           sw_error *error);
SW_API sw_status sw_download(const sw_context *context, void *to, const void *from, size_t bytes,
                             sw_error *error);

/* ---- Plans ---- */

typedef struct sw_plan_options {
    size_t size;
    /* A solver ("winograd-6") or a family ("winograd"). NULL: the one in the find-db, or else the
     * one expected to be fastest. */
    const char *solver;
    /* Non-zero promises that every run passes packed_weights. The workspace then needs no room for
     * them, and the cost of packing does not count in the choice of solver. Only convolutions,
     * plain or transposed, pack. The rest ignore this and read w in place, as a GPU does too. */
    int prepacked;
    uint64_t weights_format;         /* non-zero: use the sw_plan_weights_format of another plan */
    size_t workspace_limit;          /* in bytes; 0: none */
    int64_t prepacked_on_any_device; /* as `prepacked`, and a GPU keeps to it as well */
    size_t packed_limit;             /* the most that sw_plan_packed_size may be; 0: no limit */
} sw_plan_options;

/* Immutable. Threads may run one plan at once, each with its own workspace. */
typedef struct sw_plan sw_plan;

/* `context` and `options` may be NULL. The plan keeps no pointer into its arguments. On a GPU it
 * runs the solver that it picks once, on operands of its own, to check it. A caller's
 * Vulkan device must allow that. */
SW_API sw_status sw_plan_create(const sw_context *context, const sw_problem *problem,
                                const sw_plan_options *options, sw_plan **plan, sw_error *error);
SW_API void sw_plan_destroy(sw_plan *plan);

SW_API const char *sw_plan_solver(const sw_plan *plan);
SW_API int sw_plan_is_transform(const sw_plan *plan);
SW_API uint32_t sw_plan_roundings(const sw_plan *plan); /* the SW_POLICY_ types that it rounds to */
SW_API size_t sw_plan_workspace_size(const sw_plan *plan);
SW_API size_t sw_plan_packed_size(const sw_plan *plan);
SW_API int sw_plan_launches(const sw_plan *plan);      /* of GPU kernels in each run */
SW_API int sw_plan_pack_launches(const sw_plan *plan); /* and in packing the weights */
SW_API uint64_t sw_plan_weights_format(const sw_plan *plan);

/* Rewrites w in the order that the plan reads. `packed` must be aligned to 4 bytes, and is fastest
 * at 64. The bytes may be copied, but suit only this library version. On the CPU they are tagged
 * with their format, which each run checks. On a GPU both addresses are the device's, there is no
 * tag, and a plan whose packed size is 0 has nothing to do. */
SW_API sw_status sw_plan_pack(const sw_plan *plan, const void *w, void *packed, size_t packed_size,
                              sw_error *error);

/* The same, with a stream as in sw_buffers. */
SW_API sw_status sw_plan_pack_on_stream(const sw_plan *plan, const void *w, void *packed,
                                        size_t packed_size, const void *stream, sw_error *error);

/* Allocates nothing, though OpenMP and a GPU's driver may. One solver gives the same bits on every
 * run and at every thread count. */
SW_API sw_status sw_plan_run(const sw_plan *plan, const sw_buffers *buffers, sw_error *error);

/* As sw_plan_run on plans[i] and buffers[i] for each i in turn, for callers to whom each call into
 * C is costly. A step may read what an earlier one wrote, and steps may share a workspace, provided
 * that those with a stream have the same one. It stops at the first step that fails, and the
 * message then begins with "step i: ". */
SW_API sw_status sw_plan_run_sequence(size_t count, const sw_plan *const *plans,
                                      const sw_buffers *const *buffers, sw_error *error);

/* ---- Finding the fastest solver ---- */

typedef struct sw_timing {
    size_t size;
    const char *solver;
    double seconds; /* of the fastest run */
    size_t workspace_size;
    int wrong; /* it disagreed with the naive solver, and cannot win */
} sw_timing;

typedef void sw_find_listener(void *user, const sw_timing *timing);

/* As sw_plan_create, but times the solvers that the policy and options allow, on operands of its
 * own, and checks each. Those expected to be many times slower than the best are left out.
 * `listener` may be NULL. Unless the options name a solver or a format, the choice goes into the
 * find-db; a find-db that cannot be written is no error. */
SW_API sw_status sw_find(const sw_context *context, const sw_problem *problem,
                         const sw_plan_options *options, sw_find_listener *listener, void *user,
                         sw_plan **plan, sw_error *error);

/* Records a plan's solver as the choice for its problem and options, in a context like this one. */
SW_API sw_status sw_plan_remember(const sw_context *context, const sw_plan *plan, sw_error *error);

#ifdef __cplusplus
}
#endif

#endif

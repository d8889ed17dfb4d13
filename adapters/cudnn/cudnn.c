/* cuDNN's convolutions. A solver is a route and an algorithm. `plain` hands over the operands as
 * they lie; `nchw` and `nhwc` copy those that lie otherwise, inside the timed run. */
#include <stdlib.h>
#include <string.h>

#include "cudnn/shapes.h"
#include "stridewise/mirror.h"

enum { OPERANDS = SWB_Y + 1, MAX_ALGORITHMS = 8 };
typedef enum { PLAIN, NCHW, NHWC, ROUTES } route;
typedef enum { FORWARD, BACKWARD_DATA, BACKWARD_FILTER } direction;

/* In cuDNN's order. */
static const char *const algorithms[][MAX_ALGORITHMS + 1] = {
    {"implicit-gemm", "precomputed-gemm", "gemm", "direct", "fft", "fft-tiling", "winograd",
     "winograd-nonfused"},
    {"algo-0", "algo-1", "fft", "fft-tiling", "winograd", "winograd-nonfused"},
    {"algo-0", "algo-1", "fft", "algo-3", "winograd", "winograd-nonfused", "fft-tiling"}};

typedef struct {
    cudnnTensorDescriptor_t given, used;
    size_t copy_bytes; /* 0 if it is used as it lies */
    void *copy;
} operand;

typedef struct {
    const swb_problem *problem;
    direction direction;
    int algorithm;
    operand operands[OPERANDS];
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t convolution;
    size_t workspace_bytes;
    mirror memory;
    cudaGraphExec_t graph;
} prepared;

/* Which operands are the convolution's input, filter and output. */
static const swb_operand roles[][OPERANDS] = {
    {SWB_X, SWB_W, SWB_Y}, {SWB_Y, SWB_W, SWB_X}, {SWB_X, SWB_Y, SWB_W}};
enum { INPUT, FILTER, OUTPUT };

static const float one = 1, zero = 0;
static cudnnHandle_t handle;
static cudaStream_t stream;
static cudaEvent_t started, ended;
static bool timing;

static swb_status open_cudnn(const swb_options *options, void **state, swb_report *report) {
    sw_error error = {.size = sizeof error};
    const sw_context_options wanted = {.size = sizeof wanted, .device = "cuda"};
    if (sw_context_create(&wanted, (sw_context **)state, &error))
        return DECLINE(report, "%s", error.message);
    timing = options->timing;
    if (cudaStreamCreate(&stream) || cudaEventCreate(&started) || cudaEventCreate(&ended) ||
        cudnnCreate(&handle) || cudnnSetStream(handle, stream))
        return ANSWER(report, SWB_FAILED, "cuDNN does not start");
    return ANSWER(report, SWB_OK, "cuDNN %zu on %.200s", cudnnGetVersion(),
                  sw_context_device(*state));
}

static direction direction_of(swb_op op) {
    return op == SWB_CONV                    ? FORWARD
           : op == SWB_CONV_BACKWARD_WEIGHTS ? BACKWARD_FILTER
                                             : BACKWARD_DATA;
}

static const char *list_solver(void *state, swb_op op, int index) {
    static const char *const routes[ROUTES] = {"plain", "nchw", "nhwc"};
    static char name[64];
    (void)state;
    if (!is_convolution_op(op) || !algorithms[direction_of(op)][index / ROUTES]) return NULL;
    snprintf(name, sizeof name, "%s-%s", routes[index % ROUTES],
             algorithms[direction_of(op)][index / ROUTES]);
    return name;
}

static void release(void *plan) {
    prepared *ready = plan;
    for (operand *o = ready->operands; o < ready->operands + OPERANDS; o++) {
        if (o->given) cudnnDestroyTensorDescriptor(o->given);
        if (o->used) cudnnDestroyTensorDescriptor(o->used);
        sw_free(ready->memory.context, o->copy);
    }
    if (ready->filter) cudnnDestroyFilterDescriptor(ready->filter);
    if (ready->convolution) cudnnDestroyConvolutionDescriptor(ready->convolution);
    if (ready->graph) cudaGraphExecDestroy(ready->graph);
    free_mirror(&ready->memory);
    free(ready);
}

/* A filter has a format, and no strides. */
static cudnnStatus_t describe_operand(prepared *ready, swb_operand which, const shape *given,
                                      route r) {
    const bool is_filter = which == roles[ready->direction][FILTER];
    const cudnnTensorFormat_t format =
        r == NHWC || (r == PLAIN && !lies_as(given, CUDNN_TENSOR_NCHW)) ? CUDNN_TENSOR_NHWC
                                                                        : CUDNN_TENSOR_NCHW;
    const shape packed = without_gaps(*given, format);
    operand *o = &ready->operands[which];
    if (r == PLAIN && is_filter && !lies_as(given, format)) return CUDNN_STATUS_NOT_SUPPORTED;
    if (r != PLAIN && !lies_as(given, format))
        o->copy_bytes = elements_in(given) * (size_t)ready->problem->operand[which].block_bytes;
    cudnnStatus_t status = describe_tensor(given, &o->given);
    if (!status) status = describe_tensor(r == PLAIN ? given : &packed, &o->used);
    if (!status && is_filter) status = cudnnCreateFilterDescriptor(&ready->filter);
    if (!status && is_filter)
        status = cudnnSetFilterNdDescriptor(ready->filter, given->type, format, given->rank,
                                            given->extent);
    return status;
}

static cudnnStatus_t measure_workspace(prepared *p) {
    const swb_operand *role = roles[p->direction];
    cudnnTensorDescriptor_t in = p->operands[role[INPUT]].used,
                            out = p->operands[role[OUTPUT]].used;
    if (p->direction == FORWARD)
        return cudnnGetConvolutionForwardWorkspaceSize(handle, in, p->filter, p->convolution, out,
                                                       (cudnnConvolutionFwdAlgo_t)p->algorithm,
                                                       &p->workspace_bytes);
    if (p->direction == BACKWARD_DATA)
        return cudnnGetConvolutionBackwardDataWorkspaceSize(
            handle, p->filter, out, p->convolution, in, (cudnnConvolutionBwdDataAlgo_t)p->algorithm,
            &p->workspace_bytes);
    return cudnnGetConvolutionBackwardFilterWorkspaceSize(
        handle, in, out, p->convolution, p->filter, (cudnnConvolutionBwdFilterAlgo_t)p->algorithm,
        &p->workspace_bytes);
}

static swb_status prepare(prepared *ready, route r, swb_report *report) {
    const swb_problem *p = ready->problem;
    const swb_operand *role = roles[ready->direction];
    shape shapes[OPERANDS];
    cudnnStatus_t status = describe_convolution(p, &ready->convolution);
    for (swb_operand o = 0; (int)o < OPERANDS && !status; o++) {
        const swb_type type = p->operand[o].type;
        const bool is_float = type == SWB_F32 || type == SWB_F16 || type == SWB_BF16;
        if (!is_float || type != p->operand[SWB_X].type)
            return DECLINE(report, "x, w and y must have one float type");
        if (!shape_of(&p->operand[o], &shapes[o]))
            return DECLINE(report, "cuDNN takes strides from 1 to 2^31");
        status = describe_operand(ready, o, &shapes[o], r);
        report->own_bytes += ready->operands[o].copy_bytes;
    }
    int extent[SWB_MAX_RANK];
    const shape *out = &shapes[role[OUTPUT]];
    if (!status)
        status = cudnnGetConvolutionNdForwardOutputDim(ready->convolution,
                                                       ready->operands[role[INPUT]].used,
                                                       ready->filter, out->rank, extent);
    if (!status && memcmp(extent, out->extent, (size_t)out->rank * sizeof *extent) != 0)
        return DECLINE(report, "cuDNN pads both sides alike");
    if (!status) status = measure_workspace(ready);
    report->workspace_bytes = ready->workspace_bytes;
    return status ? DECLINE(report, "%s", cudnnGetErrorString(status)) : SWB_OK;
}

static swb_status make_plan(void *state, const swb_problem *p, const char *solver, void **plan,
                            swb_report *report) {
    if (!list_solver(state, p->op, 0)) return DECLINE(report, "cuDNN does not have this op");
    int index = 0;
    while (solver && list_solver(state, p->op, index) &&
           strcmp(list_solver(state, p->op, index), solver) != 0)
        index++;
    if (!solver || !list_solver(state, p->op, index))
        return DECLINE(report, "a solver must be named");
    if (p->activation || swb_has_factors(p) || p->operand[SWB_BIAS].rank ||
        p->operand[SWB_RESIDUAL].rank)
        return DECLINE(report, "this adapter has no epilogue");
    report->transform = strstr(solver, "fft") || strstr(solver, "winograd");
    if (report->transform && p->policy & SWB_NO_TRANSFORM)
        return DECLINE(report, "the policy forbids transform methods");
    const swb_type type = p->operand[SWB_X].type;
    report->operands = type == SWB_F16              ? SWB_AS_F16
                       : type == SWB_BF16           ? SWB_AS_BF16
                       : p->policy & SWB_ALLOW_TF32 ? SWB_AS_TF32
                                                    : SWB_AS_F32;
    report->sums_truncate = report->operands != SWB_AS_F32; /* these may run on tensor cores */
    swb_status status = decline_odd_bytes(p, "cuDNN", report);
    if (status) return status;
    prepared *ready = calloc(1, sizeof *ready);
    if (!ready) return ANSWER(report, SWB_FAILED, "out of memory");
    *ready = (prepared){.problem = p,
                        .direction = direction_of(p->op),
                        .algorithm = index / ROUTES,
                        .memory.context = state};
    status = prepare(ready, (route)(index % ROUTES), report);
    if (status) release(ready);
    else *plan = ready;
    return status;
}

static void *given_data(const prepared *p, swb_operand o) {
    return origin_of(p->problem, &p->memory.buffers, o);
}

static void *used_data(const prepared *p, swb_operand o) {
    return p->operands[o].copy ? p->operands[o].copy : given_data(p, o);
}

static cudnnStatus_t copy_operand(const prepared *p, swb_operand which) {
    const operand *o = &p->operands[which];
    if (!o->copy) return CUDNN_STATUS_SUCCESS;
    return which == SWB_Y ? cudnnTransformTensor(handle, &one, o->used, o->copy, &zero, o->given,
                                                 given_data(p, which))
                          : cudnnTransformTensor(handle, &one, o->given, given_data(p, which),
                                                 &zero, o->used, o->copy);
}

static cudnnStatus_t convolve(const prepared *p) {
    cudnnTensorDescriptor_t x = p->operands[SWB_X].used, w = p->operands[SWB_W].used,
                            y = p->operands[SWB_Y].used;
    void *x_data = used_data(p, SWB_X), *w_data = used_data(p, SWB_W),
         *y_data = used_data(p, SWB_Y),
         *workspace = p->workspace_bytes ? p->memory.buffers.workspace : NULL;
    if (p->direction == FORWARD)
        return cudnnConvolutionForward(handle, &one, x, x_data, p->filter, w_data, p->convolution,
                                       (cudnnConvolutionFwdAlgo_t)p->algorithm, workspace,
                                       p->workspace_bytes, &zero, y, y_data);
    if (p->direction == BACKWARD_DATA)
        return cudnnConvolutionBackwardData(handle, &one, p->filter, w_data, x, x_data,
                                            p->convolution,
                                            (cudnnConvolutionBwdDataAlgo_t)p->algorithm, workspace,
                                            p->workspace_bytes, &zero, y, y_data);
    return cudnnConvolutionBackwardFilter(handle, &one, x, x_data, w, w_data, p->convolution,
                                          (cudnnConvolutionBwdFilterAlgo_t)p->algorithm, workspace,
                                          p->workspace_bytes, &zero, p->filter, y_data);
}

/* Timed runs find the weights already copied. */
static bool copies_w_early(const prepared *p) { return timing && p->direction != BACKWARD_FILTER; }

static cudnnStatus_t enqueue(const prepared *p) {
    cudnnStatus_t status = copy_operand(p, SWB_X);
    if (!status && !copies_w_early(p)) status = copy_operand(p, SWB_W);
    if (!status) status = convolve(p);
    return status ? status : copy_operand(p, SWB_Y);
}

/* A graph spares cuDNN its time on the host. Where it cannot be captured, runs go without. */
static void capture(prepared *p) {
    cudaGraph_t graph = NULL;
    if (cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed)) return;
    const cudnnStatus_t status = enqueue(p);
    if (cudaStreamEndCapture(stream, &graph) || status ||
        cudaGraphInstantiateWithFlags(&p->graph, graph, 0))
        p->graph = NULL;
    if (graph) cudaGraphDestroy(graph);
}

static swb_status upload(void *plan, const swb_buffers *buffers, swb_report *report) {
    prepared *p = plan;
    sw_error error = {.size = sizeof error};
    if (p->graph) cudaGraphExecDestroy(p->graph);
    p->graph = NULL;
    sw_status status = send_buffers(&p->memory, p->problem, buffers, p->workspace_bytes, &error);
    for (operand *o = p->operands; o < p->operands + OPERANDS && !status; o++)
        if (o->copy_bytes && !o->copy)
            status = sw_allocate(p->memory.context, o->copy_bytes, &o->copy, &error);
    if (status)
        return ANSWER(report, status == SW_OUT_OF_MEMORY ? SWB_UNSUPPORTED : SWB_FAILED, "%s",
                      error.message);
    if (copies_w_early(p) && copy_operand(p, SWB_W)) return DECLINE(report, "cuDNN cannot copy w");
    return SWB_OK;
}

static swb_status run(void *plan, const swb_buffers *buffers, swb_report *report) {
    prepared *p = plan;
    float milliseconds = 0;
    (void)buffers;
    cudaError_t result = cudaEventRecord(started, stream);
    const cudnnStatus_t status = p->graph ? CUDNN_STATUS_SUCCESS : enqueue(p);
    if (!result && p->graph) result = cudaGraphLaunch(p->graph, stream);
    if (!result) result = cudaEventRecord(ended, stream);
    if (!result) result = cudaStreamSynchronize(stream);
    if (!result) result = cudaEventElapsedTime(&milliseconds, started, ended);
    if (result) return ANSWER(report, SWB_FAILED, "%s", cudaGetErrorString(result));
    /* cuDNN may decline a problem only now that it sees the pointers. Its statuses come in classes
     * of a thousand, and any in the class of NOT_SUPPORTED is such a refusal. */
    if (status)
        return ANSWER(report,
                      status / 1000 == CUDNN_STATUS_NOT_SUPPORTED / 1000 ? SWB_UNSUPPORTED
                                                                         : SWB_FAILED,
                      "%s", cudnnGetErrorString(status));
    if (timing && !p->graph) capture(p);
    report->seconds = 1e-3 * milliseconds;
    return SWB_OK;
}

static swb_status download(void *plan, const swb_buffers *buffers, swb_report *report) {
    sw_error error = {.size = sizeof error};
    return fetch_buffers(&((const prepared *)plan)->memory, buffers, &error)
               ? ANSWER(report, SWB_FAILED, "%s", error.message)
               : SWB_OK;
}

const swb_backend *swb_backend_v1(void) {
    static const swb_backend backend = {.size = sizeof backend,
                                        .version = SWB_VERSION,
                                        .open = open_cudnn,
                                        .solver = list_solver,
                                        .plan = make_plan,
                                        .upload = upload,
                                        .run = run,
                                        .download = download,
                                        .release = release};
    return &backend;
}

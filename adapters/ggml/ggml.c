/* Any device of any ggml build. A host device computes in the verifier's own memory. Any other gets
 * whole allocations, guards included, in buffers that stay put from call to call as a program's do.
 */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "ggml/types.h"
#include "ggml/weights.h"

enum { SCRATCH = SWB_IDS + 1, SMALLEST_BUFFER = 1 << 20 };

typedef struct {
    void *handle;
    size_t bytes;
    char *allocation; /* as the device addresses it */
    tensor *whole;    /* for copying */
} buffer;

static struct {
    void *device, *backend, *buffer_type;
    bool host;
    void (*set_threads)(void *, int);
    buffer buffers[SCRATCH + 1];
    const swb_problem *problem;
    bool composite;
    size_t scratch_bytes;
    ggml_graph graph;
    weight_store weights;
} state;

static const char *list_device(void *unused, int index) {
    (void)unused;
    return (size_t)index < ggml.backend_dev_count()
               ? ggml.backend_dev_name(ggml.backend_dev_get((size_t)index))
               : NULL;
}

static swb_status open_device(const swb_options *options, void **unused, swb_report *report) {
    (void)unused;
    swb_status status = load_ggml(options->ggml_folder, report);
    if (status) return status;
    const char *wanted = options->argument[0] ? options->argument : "CPU", *name;
    char names[SWB_TEXT / 2] = "";
    for (int i = 0; (name = list_device(NULL, i)); i++) {
        if (!strcasecmp(name, wanted)) state.device = ggml.backend_dev_get((size_t)i);
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? ", " : "", name);
    }
    if (!state.device)
        return ANSWER(report, SWB_FAILED, "this ggml has no device '%.40s'; it has: %s", wanted,
                      names[0] ? names : "none");
    state.backend = ggml.backend_dev_init(state.device, NULL);
    if (!state.backend) return ANSWER(report, SWB_FAILED, "ggml could not start %.40s", wanted);
    state.buffer_type = ggml.backend_dev_buffer_type(state.device);
    name = ggml.backend_dev_name(state.device);
    state.host = ggml.backend_buft_is_host(state.buffer_type) &&
                 (!strcmp(name, "CPU") || !strcmp(name, "BLAS") || !strcmp(name, "Stridewise"));
    void *address = ggml.backend_reg_get_proc_address(ggml.backend_dev_backend_reg(state.device),
                                                      "ggml_backend_set_n_threads");
    memcpy(&state.set_threads, &address, sizeof address);
    return ANSWER(report, SWB_OK, "ggml %s, device %s (%s), from %s",
                  ggml.version ? ggml.version() : "of unknown version", name,
                  ggml.backend_dev_description(state.device), options->ggml_folder);
}

static const char *list_route(void *unused, swb_op op, int index) {
    (void)unused;
    if (index == 1 && op >= SWB_MATMUL && state.host) return "repacked";
    return index == 0                                                   ? "direct"
           : index == 1 && (op == SWB_CONV || op == SWB_CONV_TRANSPOSE) ? "composite"
                                                                        : NULL;
}

static tensor *owner_of(tensor *t) { return t->view_src ? t->view_src : t; }

static size_t aligned_size(const tensor *t) {
    size_t unit = ggml.backend_buft_get_alignment(state.buffer_type);
    return (ggml.backend_buft_get_alloc_size(state.buffer_type, t) + unit - 1) / unit * unit;
}

/* What needs memory that is not an operand's; with `place`, gives it some. Returns the bytes. */
static size_t walk_intermediates(const buffer *place) {
    const ggml_graph *g = &state.graph;
    size_t used = 0;
    for (int i = -1; i < ggml.graph_n_nodes(g->graph); i++) {
        tensor *t = i >= 0 ? ggml.graph_node(g->graph, i) : g->input[SWB_W] ? NULL : g->base[SWB_W];
        if (!t || t->view_src || t == owner_of(g->result)) continue;
        if (place) ggml.backend_tensor_alloc(place->handle, t, place->allocation + used);
        used += aligned_size(t);
    }
    return used;
}

static swb_precision precision_of(const tensor *t) {
    return t->type == ggml_type_number("f16")    ? SWB_AS_F16
           : t->type == ggml_type_number("bf16") ? SWB_AS_BF16
                                                 : SWB_AS_F32;
}

/* By design ggml brings both factors of a product to the narrower one's type. Its GPU matmuls also
 * round f32 factors, and sum in f16 unless the graph asks otherwise. */
static void declare_arithmetic(const tensor *node, swb_report *report) {
    const char *op = ggml.op_desc(node);
    bool matmul = !strncmp(op, "MUL_MAT", strlen("MUL_MAT"));
    if (!matmul && (strncmp(op, "CONV_", 5) != 0 || !strcmp(op, "CONV_2D_DW"))) return;
    for (int i = 0; i < 2; i++)
        if (precision_of(node->src[i]) > report->operands)
            report->operands = precision_of(node->src[i]);
    report->x_in_8_bits = matmul && ggml_type_at(node->src[0]->type)->quantized;
    if (state.host) return;
    if (report->operands == SWB_AS_F32) report->operands = SWB_AS_F16;
    if (matmul) report->sums = SWB_AS_F16;
}

static swb_status ask_device(swb_report *report) {
    const swb_tensor *y = &state.problem->operand[SWB_Y];
    if ((size_t)y->offset % ggml.backend_buft_get_alignment(state.buffer_type))
        return DECLINE(report, "ggml aligns its outputs");
    for (int i = 0; i < ggml.graph_n_nodes(state.graph.graph); i++) {
        const tensor *node = ggml.graph_node(state.graph.graph, i);
        if (node->view_src) continue;
        if (!ggml.backend_dev_supports_op(state.device, node))
            return DECLINE(report, "supports_op says no to %s", ggml.op_desc(node));
        declare_arithmetic(node, report);
    }
    report->own_bytes = state.scratch_bytes = walk_intermediates(NULL);
    const tensor *operands[] = {state.graph.base[SWB_X], state.graph.base[SWB_W],
                                state.graph.result};
    for (int o = SWB_X; o <= SWB_Y && !state.host; o++) {
        size_t bytes = operands[o] ? aligned_size(operands[o]) : 0;
        if (bytes > ggml.backend_buft_get_max_size(state.buffer_type))
            return DECLINE(report, "an operand is too large for one buffer");
        report->own_bytes += bytes;
    }
    return SWB_OK;
}

static swb_status rebuild(swb_report *report) {
    if (state.graph.context) ggml.free(state.graph.context);
    return build_graph(&state.graph, state.problem, state.composite, report);
}

static swb_status choose_weight_store(bool repacked, swb_report *report) {
    const ggml_graph *g = &state.graph;
    weight_store *s = &state.weights;
    const bool plain = g->input[SWB_W] == g->base[SWB_W];
    s->copies = state.problem->weight_copies > 1 ? state.problem->weight_copies : 1;
    s->buffer_type = !plain || !state.host ? NULL
                     : repacked            ? find_repacking(state.device, g)
                     : s->copies > 1       ? state.buffer_type
                                           : NULL;
    if (repacked && !s->buffer_type) return DECLINE(report, "ggml does not repack these weights");
    if (s->buffer_type) report->own_bytes += stored_bytes(s, g->base[SWB_W]);
    return SWB_OK;
}

static swb_status make_plan(void *unused, const swb_problem *p, const char *solver, void **plan,
                            swb_report *report) {
    (void)unused;
    (void)plan;
    if (!solver) return DECLINE(report, "a route must be named");
    state.problem = p;
    state.composite = !strcmp(solver, "composite");
    if (state.set_threads) state.set_threads(state.backend, p->threads);
    swb_status status = rebuild(report);
    if (!status) status = ask_device(report);
    return status ? status : choose_weight_store(!strcmp(solver, "repacked"), report);
}

static bool reserve(buffer *b, size_t bytes) {
    if (b->handle && b->bytes >= bytes) return true;
    if (b->handle) ggml.backend_buffer_free(b->handle);
    b->bytes = bytes > SMALLEST_BUFFER ? bytes : SMALLEST_BUFFER;
    b->handle = ggml.backend_buft_alloc_buffer(state.buffer_type, b->bytes);
    return b->handle;
}

static bool bring_over(buffer *b, char *data, size_t bytes, size_t guard) {
    if (state.host) {
        if (b->handle) ggml.backend_buffer_free(b->handle);
        b->handle = ggml.backend_cpu_buffer_from_ptr(data, bytes);
        b->allocation = data;
        return b->handle;
    }
    size_t all = bytes + 2 * guard;
    if (!reserve(b, all)) return false;
    char *base = ggml.backend_buffer_get_base(b->handle);
    b->allocation = base + guard;
    b->whole =
        ggml.new_tensor(state.graph.context, ggml_type_number("i8"), 1, &(int64_t){(int64_t)all});
    ggml.backend_tensor_alloc(b->handle, b->whole, base);
    ggml.backend_tensor_set(b->whole, data - guard, 0, all);
    return true;
}

static swb_status upload(void *plan, const swb_buffers *given, swb_report *report) {
    (void)plan;
    swb_status status = rebuild(report);
    if (status) return status;
    ggml_graph *g = &state.graph;
    for (int o = SWB_X; o <= SWB_IDS; o++) {
        buffer *b = &state.buffers[o];
        if (!state.problem->operand[o].rank) continue;
        if (o == SWB_W && state.weights.buffer_type) {
            if (store_weights(&state.weights, g->base[o], given->data[o], given->bytes[o]))
                continue;
            return DECLINE(report, "the device has no room for the weights");
        }
        if (!bring_over(b, given->data[o], given->bytes[o], given->guard))
            return DECLINE(report, "the device has no room for an operand");
        if (o == SWB_Y)
            ggml.backend_tensor_alloc(b->handle, owner_of(g->result),
                                      b->allocation + state.problem->operand[o].offset);
        else ggml.backend_tensor_alloc(b->handle, g->base[o], b->allocation);
    }
    buffer *scratch = &state.buffers[SCRATCH];
    if (!reserve(scratch, state.scratch_bytes))
        return DECLINE(report, "the device has no room for the graph");
    scratch->allocation = ggml.backend_buffer_get_base(scratch->handle);
    walk_intermediates(scratch);
    for (int i = 0; i < ggml.graph_n_nodes(g->graph); i++) {
        tensor *view = ggml.graph_node(g->graph, i);
        if (!view->view_src) continue;
        view->buffer = view->view_src->buffer;
        view->data = (char *)view->view_src->data + view->view_offs;
    }
    return SWB_OK;
}

static swb_status run(void *plan, const swb_buffers *given, swb_report *report) {
    (void)plan;
    (void)given;
    if (state.weights.buffer_type) take_next_copy(&state.weights, state.graph.base[SWB_W]);
    int status = ggml.backend_graph_compute(state.backend, state.graph.graph);
    return status ? ANSWER(report, SWB_FAILED, "ggml_backend_graph_compute returned %d", status)
                  : SWB_OK;
}

static swb_status download(void *plan, const swb_buffers *given, swb_report *report) {
    (void)plan;
    (void)report;
    for (int o = SWB_X; o <= SWB_IDS && !state.host; o++)
        if (state.problem->operand[o].rank)
            ggml.backend_tensor_get(state.buffers[o].whole, given->data[o] - given->guard, 0,
                                    given->bytes[o] + 2 * given->guard);
    return SWB_OK;
}

const swb_backend *ggml_adapter(void) {
    static const swb_backend backend = {.size = sizeof backend,
                                        .open = open_device,
                                        .solver = list_route,
                                        .plan = make_plan,
                                        .upload = upload,
                                        .run = run,
                                        .download = download,
                                        .device = list_device};
    return &backend;
}

/* The tables that ggml calls. The device is the CPU's in all but its name and type: the same
 * memory, and every op. It calls itself an integrated GPU, which programs prefer to the CPU and
 * hand whole graphs to, and which they pass over when there is a real GPU. */
#include "device.h"

#include "choice.h"
#include "plans.h"
#include "report.h"
#include "runner.h"

#define NAME "Stridewise"

static const char *backend_name(ggml_backend_t backend) {
    (void)backend;
    return NAME;
}

static void free_backend(ggml_backend_t backend) {
    free_runner(backend->context);
    free(backend);
}

static enum ggml_status compute(ggml_backend_t backend, graph *g) {
    return run_graph(backend->context, g);
}

static ggml_backend_t create_backend(ggml_backend_dev_t device, const char *parameters) {
    static ggml_guid guid = {0x5c, 0x1d, 0xe7, 0x42, 0x9b, 0x30, 0x4f, 0x86,
                             0xa1, 0x6e, 0x0d, 0xc8, 0x73, 0x25, 0xb9, 0x14};
    (void)parameters;
    ggml_backend_t backend = malloc(sizeof *backend);
    runner *r = backend ? create_runner() : NULL;
    if (!r) {
        free(backend);
        return NULL;
    }
    *backend = (struct ggml_backend){
        .guid = &guid,
        .iface = {.get_name = backend_name, .free = free_backend, .graph_compute = compute},
        .device = device,
        .context = r};
    return backend;
}

static const char *device_name(ggml_backend_dev_t device) {
    (void)device;
    return NAME;
}

static const char *device_description(ggml_backend_dev_t device) {
    (void)device;
    return ggml_backend_dev_description(host.cpu);
}

static enum ggml_backend_dev_type device_type(ggml_backend_dev_t device) {
    (void)device;
    return GGML_BACKEND_DEVICE_TYPE_IGPU;
}

static void device_memory(ggml_backend_dev_t device, size_t *free_bytes, size_t *total_bytes) {
    (void)device;
    ggml_backend_dev_memory(host.cpu, free_bytes, total_bytes);
}

static void device_properties(ggml_backend_dev_t device,
                              struct ggml_backend_dev_props *properties) {
    ggml_backend_dev_get_props(host.cpu, properties);
    properties->name = device_name(device);
    properties->type = device_type(device);
}

static ggml_backend_buffer_type_t buffer_type(ggml_backend_dev_t device) {
    (void)device;
    return ggml_backend_dev_buffer_type(host.cpu);
}

static ggml_backend_buffer_t wrap_memory(ggml_backend_dev_t device, void *data, size_t size,
                                         size_t largest_tensor) {
    (void)device;
    return ggml_backend_dev_buffer_from_host_ptr(host.cpu, data, size, largest_tensor);
}

static bool supports_buffer_type(ggml_backend_dev_t device, ggml_backend_buffer_type_t type) {
    (void)device;
    return ggml_backend_dev_supports_buft(host.cpu, type);
}

static ggml_backend_buffer_type_t *extra_buffer_types(ggml_backend_dev_t device) {
    any_function *list = cpu_function("ggml_backend_dev_get_extra_bufts");
    (void)device;
    return list ? ((ggml_backend_dev_get_extra_bufts_t)list)(host.cpu) : NULL;
}

/* A loader asks about each weight in an empty buffer of each type, and uses the first that gets a
 * yes. So a no here sends a weight on to the CPU's repacked form. */
static bool belongs_repacked(const tensor *node) {
    const tensor *given = node->src[0];
    if (given->data || !given->buffer || ggml_backend_buffer_get_size(given->buffer)) return false;
    struct ggml_backend_buffer buffer = *given->buffer;
    struct {
        tensor node, weights;
        char longer_name[256];
    } copy = {*node, *given, {0}};
    copy.node.src[0] = &copy.weights;
    copy.weights.buffer = &buffer;
    for (ggml_backend_buffer_type_t *type = extra_buffer_types(NULL); type && *type; type++) {
        buffer.buft = *type;
        if (ggml_backend_dev_supports_op(host.cpu, &copy.node)) return true;
    }
    return false;
}

/* Repacked weights go to ggml's own kernel, which assumes that each group of four rows of x is
 * packed. */
static bool would_be_misread(const tensor *node) {
    const tensor *x = node->src[1];
    return node->op == GGML_OP_MUL_MAT && x->ne[1] >= 4 &&
           x->nb[1] != ggml_row_size(x->type, x->ne[0]);
}

static bool supports_op(ggml_backend_dev_t device, const tensor *node) {
    work w;
    (void)device;
    const bool stock = ggml_backend_dev_supports_op(host.cpu, node);
    if (!describe(node, &w)) return stock;
    if (!has_readable_operands(node)) return stock && !would_be_misread(node);
    if (host.take_all || !stock) return can_be_planned(&w.problem);
    return !is_matmul(w.problem.op) || !belongs_repacked(node) || is_always_faster_here(&w.problem);
}

static void set_backend_threads(ggml_backend_t backend, int threads) {
    set_threads(backend->context, threads);
}

static void set_abort_callback(ggml_backend_t backend, ggml_abort_callback callback, void *data) {
    any_function *set = cpu_function("ggml_backend_set_abort_callback");
    if (set)
        ((ggml_backend_set_abort_callback_t)set)(cpu_backend_of(backend->context), callback, data);
}

/* A checker reads this, and then allows for the rounding of Winograd and FFT. */
static struct ggml_backend_feature *features(ggml_backend_reg_t registry) {
    (void)registry;
    static struct ggml_backend_feature list[] = {{"CONV_TRANSFORMS", "1"}, {NULL, NULL}};
    return list;
}

static void *find_function(ggml_backend_reg_t registry, const char *name) {
    (void)registry;
    return __extension__(
        !strcmp(name, "ggml_backend_set_n_threads")         ? (void *)set_backend_threads
        : !strcmp(name, "ggml_backend_set_abort_callback")  ? (void *)set_abort_callback
        : !strcmp(name, "ggml_backend_get_features")        ? (void *)features
        : !strcmp(name, "ggml_backend_dev_get_extra_bufts") ? (void *)extra_buffer_types
                                                            : NULL);
}

static const char *registry_name(ggml_backend_reg_t registry) {
    (void)registry;
    return NAME;
}

static size_t device_count(ggml_backend_reg_t registry) {
    (void)registry;
    return 1;
}

static ggml_backend_dev_t device_at(ggml_backend_reg_t registry, size_t index) {
    (void)index;
    return registry->context;
}

/* A score of zero makes ggml go on without the plug-in. That is also the answer to a second call,
 * since some programs load their backends twice. */
int ggml_backend_score(void) { return !host.cpu && meet_host(); }

ggml_backend_reg_t ggml_backend_init(void) {
    static struct ggml_backend_device device = {.iface = {.get_name = device_name,
                                                          .get_description = device_description,
                                                          .get_memory = device_memory,
                                                          .get_type = device_type,
                                                          .get_props = device_properties,
                                                          .init_backend = create_backend,
                                                          .get_buffer_type = buffer_type,
                                                          .buffer_from_host_ptr = wrap_memory,
                                                          .supports_op = supports_op,
                                                          .supports_buft = supports_buffer_type}};
    static struct ggml_backend_reg registry = {.api_version = GGML_BACKEND_API_VERSION,
                                               .iface = {.get_name = registry_name,
                                                         .get_device_count = device_count,
                                                         .get_device = device_at,
                                                         .get_proc_address = find_function},
                                               .context = &device};
    device.reg = &registry;
    learn_rival();
    report_loaded();
    return &registry;
}

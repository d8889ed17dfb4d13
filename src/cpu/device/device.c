#include "cpu/device/device.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/os.h"
#include "cpu/device/steps.h"
#include "cpu/isa/select.h"
#include "cpu/solvers/table.h"

#ifdef _OPENMP
#include <omp.h>
#endif

enum { MAX_THREADS = 1024 };
enum { SMALLEST_L2 = 128 << 10, LARGEST_L2 = 2 << 20 }; /* a larger one is shared among cores */

static int default_threads(void) {
#ifdef _OPENMP
    return (int)sw_min(omp_get_max_threads(), MAX_THREADS);
#else
    return 1;
#endif
}

/* Asking can trap into a hypervisor, which takes longer than a small convolution. */
static int64_t l2_bytes(const sw_kernels *kernels) {
    static _Thread_local int64_t known;
    if (!known) known = (int64_t)sw_l2_cache_size();
    if (!known) known = (int64_t)kernels->tuning->l2_bytes;
    return sw_clamp(known, SMALLEST_L2, LARGEST_L2);
}

static void write_key(const sw_device *device, char *key, size_t size) {
    snprintf(key, size, "cpu-%s-%x threads=%d", ((const sw_cpu *)device)->kernels->name,
             sw_cpu_model(), device->threads);
}

/* A plan that packs large weights into twice the memory must be so much faster to be chosen. */
#define PRICE_OF_TWICE_THE_MEMORY 0.06
enum { FREE_PACKED_BYTES = 1 << 20 };

/* Counts what the weights cost, and wakes no more threads than the work repays. Between two runs of
 * a layer come the network's other layers, so packed weights start in memory and not in a cache.
 * Fetching them overlaps the arithmetic in part. */
static void adjust(sw_plan *plan) {
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    const bool unpacked = !plan->prepacked && plan->packing_is_optional;
    if (unpacked) plan->cost += (double)sw_packed_floats(plan) * tuning->pack_in_cache;
    else if (!plan->prepacked)
        plan->cost += (double)sw_packed_floats(plan) *
                      (plan->solver->transform ? tuning->pack_transformed : tuning->pack);
    else plan->cost = hypot(plan->cost, (double)plan->packed_bytes / tuning->memory_rate);
    if (plan->packed_bytes > FREE_PACKED_BYTES && !unpacked)
        plan->cost *= pow((double)plan->packed_bytes / FREE_PACKED_BYTES,
                          log2(1 + PRICE_OF_TWICE_THE_MEMORY));
    if (plan->cost < tuning->work_per_thread * plan->threads)
        plan->threads = 1 + (int)(plan->cost / tuning->work_per_thread);
}

static sw_status allocate(sw_device *device, const void *native, size_t bytes, void **address,
                          sw_error *error) {
    (void)device;
    if (native) return SW_FAIL(error, SW_UNSUPPORTED, "the CPU takes pointers as they are");
    *address = sw_allocate_lines(bytes);
    return *address ? SW_OK : SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for %zu bytes", bytes);
}

static void release(sw_device *device, void *address) {
    (void)device;
    sw_free_lines(address);
}

static sw_status copy(sw_device *device, void *to, const void *from, size_t bytes, bool upload,
                      sw_error *error) {
    (void)device, (void)upload, (void)error;
    memmove(to, from, bytes);
    return SW_OK;
}

static void close_cpu(sw_device *device) { free(device); }

sw_status sw_open_cpu(const sw_context_options *options, sw_device **device, sw_error *error) {
    if (options->threads < 0 || options->threads > MAX_THREADS)
        return SW_FAIL(error, SW_INVALID, "threads is %d, not in 0..%d", options->threads,
                       MAX_THREADS);
    const char *isa = options->isa ? options->isa : getenv("STRIDEWISE_ISA");
    const sw_kernels *kernels = sw_kernels_up_to(isa && *isa ? isa : NULL);
    if (!kernels)
        return SW_FAIL(error, SW_INVALID, "%s is '%s', not generic, avx2, avx512 or neon",
                       options->isa ? "isa" : "STRIDEWISE_ISA", isa);
    sw_cpu *cpu = malloc(sizeof *cpu);
    if (!cpu) return SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for a context");
    const int64_t tile[] = {kernels->tile_rows, kernels->panel};
    *cpu = (sw_cpu){.device = {.description = "the CPU",
                               .features = SW_HOST_MEMORY,
                               .threads = options->threads ? options->threads : default_threads(),
                               .packing_key = sw_hash_numbers(SW_HASH_START, tile, 2),
                               .solvers = sw_cpu_solvers,
                               .write_key = write_key,
                               .adjust = adjust,
                               .run = sw_run_on_cpu,
                               .reference = sw_cpu_reference,
                               .allocate = allocate,
                               .release = release,
                               .copy = copy,
                               .close = close_cpu,
                               .references = 1},
                    .kernels = kernels,
                    .block_kernels = sw_block_kernels_for(kernels),
                    .l2_bytes = l2_bytes(kernels),
                    .parallel_for = options->parallel_for,
                    .user = options->user};
    for (int format = 0; format < SW_WORD_FORMATS; format++)
        cpu->word_kernels[format] = sw_word_kernels_for(kernels, (sw_word_format)format);
    *device = &cpu->device;
    return SW_OK;
}

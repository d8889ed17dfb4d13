/* Weights that a GPU packs give the same bits as those that it reads in place. Vulkan is tried
 * where it has a device. */
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "../library/fixture.h"

enum { BYTES = 1 << 20 };

typedef struct {
    sw_context *context;
    void *x, *w, *y, *packed, *workspace;
} device;

static device open_device(const char *name, fixture *f) {
    const sw_context_options options = {.size = sizeof options, .device = name, .find_db = ""};
    device d;
    if (sw_context_create(&options, &d.context, NULL)) {
        free_fixture(f);
        skip();
        abort(); /* not reached, though cmocka does not declare that */
    }
    void **buffers[] = {&d.x, &d.w, &d.y, &d.packed, &d.workspace};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        assert_int_equal(sw_allocate(d.context, BYTES, buffers[i], NULL), SW_OK);
    const size_t x_bytes = (size_t)(f->x.extent[1] * f->x.extent[2] * f->x.extent[3]) * 4;
    const size_t w_bytes = (size_t)(f->w.extent[0] * f->w.stride[0]);
    assert_int_equal(sw_upload(d.context, d.x, f->x_data, x_bytes, NULL), SW_OK);
    assert_int_equal(sw_upload(d.context, d.w, f->w_data, w_bytes, NULL), SW_OK);
    return d;
}

static void close_device(const device *d) {
    void *buffers[] = {d->x, d->w, d->y, d->packed, d->workspace};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) sw_free(d->context, buffers[i]);
    sw_context_destroy(d->context);
}

static sw_plan *plan_for(const device *d, const fixture *f, sw_plan_options options) {
    sw_plan *plan;
    options.size = sizeof options;
    sw_plan_create(d->context, &f->problem, &options, &plan, NULL);
    return plan;
}

/* Exactly one of w and the packed weights is passed. The caller frees y. */
static char *output_of(const device *d, const fixture *f, const sw_plan *plan, int packed) {
    char *y = calloc(1, f->y_bytes);
    const sw_buffers buffers = {.size = sizeof buffers,
                                .x = d->x,
                                .w = packed ? NULL : d->w,
                                .packed_weights = packed ? d->packed : NULL,
                                .y = d->y,
                                .workspace = d->workspace,
                                .workspace_size = BYTES};
    assert_int_equal(sw_upload(d->context, d->y, y, f->y_bytes, NULL), SW_OK);
    assert_int_equal(sw_plan_run(plan, &buffers, NULL), SW_OK);
    assert_int_equal(sw_download(d->context, y, d->y, f->y_bytes, NULL), SW_OK);
    return y;
}

static void assert_same_outputs(const device *d, const fixture *f, const sw_plan *in_place,
                                const sw_plan *packing) {
    char *expected = output_of(d, f, in_place, 0), *got = output_of(d, f, packing, 1);
    assert_memory_equal(got, expected, f->y_bytes);
    free(expected);
    free(got);
}

static void compare_each_solver(const char *name, fixture *f, int channels_last) {
    if (channels_last) f->x = sw_layout_channels_last(SW_F32, 4, f->x.extent);
    const device d = open_device(name, f);
    const char *solver;
    int compared = 0;
    for (int i = 0; (solver = sw_solver_name(d.context, f->problem.op, i)); i++) {
        sw_plan *in_place = plan_for(&d, f, (sw_plan_options){.solver = solver, .prepacked = 1});
        if (!in_place) continue;
        sw_plan *packing =
            plan_for(&d, f, (sw_plan_options){.solver = solver, .prepacked_on_any_device = 1});
        assert_int_equal(sw_plan_packed_size(in_place), 0);
        assert_int_equal(sw_plan_pack_launches(in_place), 0);
        /* A halo solver packs in either case, and the others read a dense copy. */
        if (strstr(solver, "halo") && !strstr(solver, "depthwise")) {
            assert_int_equal(sw_plan_launches(packing) + sw_plan_pack_launches(packing),
                             sw_plan_launches(in_place));
        } else {
            assert_int_equal(sw_plan_packed_size(packing), f->w.extent[0] * f->w.stride[0]);
            assert_int_equal(sw_plan_launches(packing), sw_plan_launches(in_place));
            assert_int_equal(sw_plan_pack_launches(packing), 1);
        }
        /* The second place is aligned to a word, and not to a chunk. */
        for (size_t shift = 0; shift <= 4; shift += 4) {
            device shifted = d;
            shifted.packed = (char *)d.packed + shift;
            assert_int_equal(sw_plan_pack(packing, d.w, shifted.packed, BYTES - shift, NULL),
                             SW_OK);
            assert_same_outputs(&shifted, f, in_place, packing);
        }
        sw_plan_destroy(in_place);
        sw_plan_destroy(packing);
        compared++;
    }
    assert_true(compared >= 2);
    close_device(&d);
    free_fixture(f);
}

static void packing_changes_no_bit(void **state) {
    for (int channels_last = 0; channels_last < 2; channels_last++) {
        compare_each_solver(*state, make_fixture(8, 6, 2, 7, 3), channels_last);
        compare_each_solver(*state, make_fixture(5, 5, 5, 6, 3), channels_last);
        compare_each_solver(*state, make_doubling(4, 5), channels_last);
    }
}

static void packing_waits_its_turn_on_the_callers_stream(void **state) {
    (void)state;
    fixture *f = make_fixture(8, 6, 1, 7, 3);
    f->x = sw_layout_channels_last(SW_F32, 4, f->x.extent);
    const device d = open_device("cuda-host", f);
    sw_plan *packing = plan_for(&d, f, (sw_plan_options){.prepacked_on_any_device = 1});
    sw_plan *in_place = plan_for(&d, f, (sw_plan_options){.solver = sw_plan_solver(packing)});
    static const char zeros[BYTES];
    static char packed[BYTES];
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    assert_int_equal(sw_upload(d.context, d.packed, zeros, BYTES, NULL), SW_OK);
    assert_int_equal(cudaStreamCreate(&stream), 0);
    assert_int_equal(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), 0);
    assert_int_equal(sw_plan_pack_on_stream(packing, d.w, d.packed, BYTES, stream, NULL), SW_OK);
    assert_int_equal(cudaStreamEndCapture(stream, &graph), 0);
    assert_int_equal(sw_download(d.context, packed, d.packed, BYTES, NULL), SW_OK);
    assert_memory_equal(packed, zeros, BYTES);
    assert_int_equal(cudaGraphInstantiateWithFlags(&ready, graph, 0), 0);
    assert_int_equal(cudaGraphLaunch(ready, stream), 0);
    assert_same_outputs(&d, f, in_place, packing);

    sw_error error = {.size = sizeof error};
    const sw_buffers unpacked = {.size = sizeof unpacked, .x = d.x, .w = d.w, .y = d.y};
    assert_refused(sw_plan_run(packing, &unpacked, &error), SW_INVALID, &error, "packed_weights");
    assert_refused(sw_plan_pack(packing, d.w, d.packed, 4, &error), SW_INVALID, &error,
                   "packed_size");
    assert_int_equal(
        cudaGraphExecDestroy(ready) || cudaGraphDestroy(graph) || cudaStreamDestroy(stream), 0);
    sw_plan_destroy(in_place);
    sw_plan_destroy(packing);
    close_device(&d);
    free_fixture(f);
}

static void find_packs_for_each_solver_that_it_times(void **state) {
    fixture *f = make_doubling(4, 5);
    const device d = open_device(*state, f);
    const sw_plan_options options = {.size = sizeof options, .prepacked_on_any_device = 1};
    sw_plan *plan;
    assert_int_equal(sw_find(d.context, &f->problem, &options, NULL, NULL, &plan, NULL), SW_OK);
    assert_true(sw_plan_packed_size(plan) > 0);
    sw_plan_destroy(plan);
    close_device(&d);
    free_fixture(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(packing_changes_no_bit, "cuda-host"),
        cmocka_unit_test_prestate(packing_changes_no_bit, "vulkan"),
        cmocka_unit_test_prestate(find_packs_for_each_solver_that_it_times, "cuda-host"),
        cmocka_unit_test(packing_waits_its_turn_on_the_callers_stream)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The ggml plug-in, inside a real ggml. Each graph also runs on ggml's own CPU backend. The data
 * are small integers, so the two must agree after rounding, unless a graph sets a tolerance. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>

typedef struct ggml_tensor tensor;

enum { MAX_TENSORS = 256, F32 = GGML_TYPE_F32, F16 = GGML_TYPE_F16 };

typedef struct {
    struct ggml_context *given, *nodes;
    struct ggml_cgraph *graph;
    ggml_backend_buffer_t buffer;
    ggml_gallocr_t allocator;
    ggml_backend_t backend;
    tensor *result, *filters;
    float tolerance; /* for a result that is not whole numbers */
} model;

/* What the plug-in logs as its backend is freed. */
typedef struct {
    long ours, fused, replaced, left, packed, cache, attentions, passes;
} counts;

typedef tensor *builder(model *m);

static const char *log_path;

static tensor *given(model *m, int type, int64_t ne0, int64_t ne1, int64_t ne2, int64_t ne3) {
    return ggml_new_tensor_4d(m->given, (enum ggml_type)type, ne0, ne1, ne2, ne3);
}

static void fill(tensor *t, unsigned seed) {
    for (int i = 0; i < ggml_nelements(t); i++) {
        seed = seed * 1664525 + 1013904223;
        ggml_set_f32_1d(t, i, (float)((seed >> 16) % 3) - 1);
    }
}

static model open_model(const char *device, int threads, builder *build) {
    const struct ggml_init_params room = {.mem_size = 1 << 20, .no_alloc = true};
    model m = {ggml_init(room), ggml_init(room), .backend = ggml_backend_init_by_name(device, "")};
    assert_non_null(m.backend);
    ggml_backend_reg_t registry = ggml_backend_dev_backend_reg(ggml_backend_get_device(m.backend));
    (__extension__(ggml_backend_set_n_threads_t) ggml_backend_reg_get_proc_address(
        registry, "ggml_backend_set_n_threads"))(m.backend, threads);
    m.graph = ggml_new_graph_custom(m.nodes, MAX_TENSORS, false);
    m.tolerance = 0.25F;
    m.result = build(&m);
    ggml_set_output(m.result);
    ggml_build_forward_expand(m.graph, m.result);
    m.buffer = ggml_backend_alloc_ctx_tensors(m.given, m.backend);
    m.allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(m.backend));
    assert_true(ggml_gallocr_alloc_graph(m.allocator, m.graph));
    unsigned seed = 0;
    for (tensor *t = ggml_get_first_tensor(m.given); t; t = ggml_get_next_tensor(m.given, t))
        fill(t, ++seed);
    return m;
}

static void close_model(model *m) {
    ggml_gallocr_free(m->allocator);
    ggml_backend_buffer_free(m->buffer);
    ggml_backend_free(m->backend);
    ggml_free(m->nodes);
    ggml_free(m->given);
}

static counts last_counts(void) {
    counts c = {-1, -1, -1, -1, -1, -1, -1, -1};
    long *const fields[] = {&c.ours,   &c.fused, &c.replaced,   &c.left,
                            &c.packed, &c.cache, &c.attentions, &c.passes};
    FILE *file = fopen(log_path, "r");
    assert_non_null(file);
    for (char line[512]; fgets(line, sizeof line, file);) {
        char *at = line;
        for (size_t i = 0; *line == '#' && i < sizeof fields / sizeof *fields; i++)
            *fields[i] = strtol(strchr(at, '=') + 1, &at, 10);
    }
    fclose(file);
    return c;
}

static void run_both(const model *ours, const model *stock) {
    assert_int_equal(ggml_backend_graph_compute(ours->backend, ours->graph), GGML_STATUS_SUCCESS);
    assert_int_equal(ggml_backend_graph_compute(stock->backend, stock->graph), GGML_STATUS_SUCCESS);
    int nonzero = 0;
    for (int i = 0; i < ggml_nelements(ours->result); i++) {
        const float expected = ggml_get_f32_1d(stock->result, i);
        assert_true(fabsf(ggml_get_f32_1d(ours->result, i) - expected) < ours->tolerance);
        nonzero += fabsf(expected) > 2 * ours->tolerance;
    }
    assert_true(nonzero > 0);
}

/* Runs a graph `runs` times. Its filters change before the run numbered `change`. */
static counts compare(builder *build, int threads, int runs, int change) {
    model ours = open_model("Stridewise", threads, build), stock = open_model("CPU", 1, build);
    for (int run = 0; run < runs; run++) {
        for (int i = 0; run == change && i < 2; i++) {
            tensor *filters = i ? ours.filters : stock.filters;
            ggml_set_f32_1d(filters, (int)ggml_nelements(filters) - 1, 2);
        }
        run_both(&ours, &stock);
    }
    close_model(&stock);
    close_model(&ours);
    return last_counts();
}

static void expect(builder *build, long fused, long left) {
    for (int threads = 1; threads <= 3; threads += 2) {
        const counts c = compare(build, threads, 1, -1);
        assert_int_equal(c.fused, fused);
        assert_int_equal(c.left, left);
    }
}

static tensor *convolve(model *m, tensor *x, int64_t channels) {
    m->filters = given(m, F16, 3, 3, x->ne[2], channels);
    return ggml_conv_2d(m->nodes, m->filters, x, 1, 1, 1, 1, 1, 1);
}

static tensor *plain(model *m) { return convolve(m, given(m, F32, 20, 17, 24, 2), 32); }

static tensor *strided(model *m) {
    return ggml_conv_2d(m->nodes, given(m, F16, 3, 2, 5, 7), given(m, F32, 20, 17, 5, 3), 2, 3, 1,
                        2, 2, 1);
}

static tensor *batched_line(model *m) {
    return ggml_conv_1d(m->nodes, given(m, F16, 3, 5, 7, 1), given(m, F32, 30, 5, 3, 1), 2, 1, 1);
}

static tensor *volume(model *m) {
    return ggml_conv_3d(m->nodes, given(m, F16, 3, 2, 3, 20), given(m, F32, 9, 8, 7, 8), 4, 1, 2, 1,
                        1, 0, 1, 1, 1, 2);
}

static tensor *depthwise(model *m) {
    return ggml_conv_2d_dw(m->nodes, given(m, F16, 3, 3, 1, 6), given(m, F32, 12, 9, 6, 2), 1, 1, 1,
                           1, 1, 1);
}

static void each_chain_becomes_one_convolution(void **state) {
    (void)state;
    builder *const chains[] = {plain, strided, batched_line, volume, depthwise};
    for (size_t i = 0; i < sizeof chains / sizeof *chains; i++) expect(chains[i], 1, 0);
}

static tensor *residual_block(model *m) {
    tensor *x = given(m, F32, 20, 17, 8, 2);
    tensor *biased = ggml_add_inplace(m->nodes, convolve(m, x, 8), given(m, F32, 1, 1, 8, 1));
    return ggml_relu(m->nodes, ggml_add(m->nodes, x, biased));
}

static tensor *linear_layer(model *m) {
    tensor *product =
        ggml_mul_mat(m->nodes, given(m, F16, 64, 40, 1, 1), given(m, F32, 64, 33, 2, 1));
    return ggml_silu(m->nodes, ggml_add(m->nodes, product, given(m, F32, 40, 1, 1, 1)));
}

static void bias_residual_and_activation_join_in(void **state) {
    (void)state;
    expect(residual_block, 1, 0);
    expect(linear_layer, 0, 0);
}

static int variant; /* of a builder that has several */

static tensor *activated(model *m) {
    tensor *(*const activations[])(struct ggml_context *, tensor *) = {
        ggml_gelu, ggml_sigmoid, ggml_tanh, ggml_hardsigmoid, ggml_hardswish};
    tensor *y = ggml_mul_mat(m->nodes, given(m, F32, 3, 40, 1, 1), given(m, F32, 3, 33, 1, 1));
    m->tolerance = 2e-3F; /* ggml's GELU is a table in f16 */
    y = variant < 5 ? activations[variant](m->nodes, y) : ggml_leaky_relu(m->nodes, y, 0.3F, false);
    return ggml_add(m->nodes, y, given(m, F32, 40, variant % 2 ? 33 : 1, 1, 1));
}

static void each_activation_joins_in_and_a_sum_may_follow_it(void **state) {
    (void)state;
    for (variant = 0; variant < 6; variant++) expect(activated, 0, 0);
}

/* Only the first two variants can be one transposed convolution. */
static tensor *upsampled(model *m) {
    tensor *small = ggml_scale(m->nodes, given(m, F32, 9, 7, 5, 2), 1);
    tensor *x = ggml_upscale(m->nodes, small, variant == 2 ? 3 : 2, GGML_SCALE_MODE_NEAREST);
    tensor *filters = given(m, variant ? F16 : F32, 3, 3, 5, 6);
    tensor *y = (variant ? ggml_conv_2d : ggml_conv_2d_direct)(m->nodes, filters, x, 1, 1,
                                                               variant == 3 ? 0 : 1, 1, 1, 1);
    return ggml_add_inplace(m->nodes, y, given(m, F32, 1, 1, 6, 1));
}

static void upsampling_joins_the_convolution_after_it(void **state) {
    (void)state;
    for (variant = 0; variant < 4; variant++) expect(upsampled, variant > 0, variant < 2 ? 1 : 2);
}

/* The keys end inside a chunk, the queries inside a block, and two heads share K and V. The copies
 * are freed early, so that the output may lie over them. */
static tensor *attended(model *m) {
    enum { DEPTH = 24, CHANNELS = 40, QUERIES = 70, KEYS = 531 };
    const int type = variant % 2 ? F16 : F32;
    tensor *q = ggml_cont(m->nodes, given(m, F32, DEPTH, QUERIES, 4, 2));
    tensor *k = ggml_permute(m->nodes, given(m, type, DEPTH, 2, KEYS, 2), 0, 2, 1, 3);
    m->tolerance = 1e-5F;
    if (variant == 3) {
        m->tolerance = 2e-3F; /* ggml may sum V in f16 */
        return ggml_flash_attn_ext(m->nodes, q, k, given(m, type, DEPTH, KEYS, 2, 2), NULL, 0.7F, 0,
                                   0);
    }
    tensor *scores = ggml_mul_mat(m->nodes, k, q);
    /* Scores of several hundred would overflow a softmax that kept no maximum. */
    scores =
        variant == 0
            ? ggml_soft_max_inplace(m->nodes, ggml_scale_inplace(m->nodes, scores, 32))
            : ggml_soft_max_ext(m->nodes, scores,
                                variant == 4 ? given(m, F32, KEYS, QUERIES, 1, 1) : NULL, 0.5F, 0);
    return ggml_mul_mat(m->nodes, given(m, F32, KEYS, CHANNELS, 2, 2), scores);
}

static void attention_is_one_step_unless_it_has_a_mask(void **state) {
    (void)state;
    for (variant = 0; variant < 5; variant++)
        for (int threads = 1; threads <= 3; threads += 2)
            assert_int_equal(compare(attended, threads, 1, -1).attentions, variant < 4);
}

/* The last group is short, and the mean is large beside the spread. */
static tensor *normalized(model *m) {
    tensor *x = ggml_scale_bias(m->nodes, given(m, F32, 50, 45, 11, 2), 1, variant ? 0 : 100);
    m->tolerance = 1e-4F;
    if (variant < 2) x = ggml_group_norm(m->nodes, x, 4, 1e-6F);
    if (variant != 1) x = ggml_mul_inplace(m->nodes, x, given(m, F32, 1, 1, 11, 1));
    return ggml_silu(m->nodes, ggml_add(m->nodes, x, given(m, F32, 1, 1, 11, 2)));
}

static tensor *gated(model *m) {
    tensor *both = ggml_scale(m->nodes, given(m, F32, 70, 9, 2, 1), 1.5F), *halves[2];
    for (size_t i = 0; i < 2; i++)
        halves[i] = ggml_view_3d(m->nodes, both, 35, 9, 2, both->nb[1], both->nb[2], 140 * i);
    m->tolerance = 2e-3F;
    tensor *gate =
        (variant ? ggml_silu : ggml_gelu_inplace)(m->nodes, ggml_cont(m->nodes, halves[1]));
    return variant == 2 ? ggml_mul(m->nodes, gate, halves[0]) : ggml_mul(m->nodes, halves[0], gate);
}

static void pointwise_chains_are_one_pass(void **state) {
    (void)state;
    for (variant = 0; variant < 3; variant++)
        for (int i = 0; i < 2; i++) {
            const counts c = compare(i ? gated : normalized, 1 + variant, 1, -1);
            /* A product in place on a tensor from outside the chain must be written. */
            assert_int_equal(c.passes, variant == 2 && !i ? 2 : 1);
            assert_int_equal(c.left, 1);
        }
}

static tensor *columns_and_product(model *m, tensor **product) {
    tensor *filters = given(m, F16, 3, 3, 4, 36);
    tensor *columns = ggml_im2col(m->nodes, filters, given(m, F32, 6, 6, 4, 1), 1, 1, 1, 1, 1, 1,
                                  true, GGML_TYPE_F16);
    *product = ggml_mul_mat(m->nodes, ggml_reshape_2d(m->nodes, columns, 36, 36),
                            ggml_reshape_2d(m->nodes, filters, 36, 36));
    return columns;
}

static tensor *columns_read_again(model *m) {
    tensor *product, *columns = columns_and_product(m, &product);
    tensor *again = ggml_cast(m->nodes, ggml_reshape_2d(m->nodes, columns, 36, 36), GGML_TYPE_F32);
    return ggml_sub(m->nodes, product, again);
}

static tensor *columns_as_output(model *m) {
    tensor *product, *columns = columns_and_product(m, &product);
    ggml_build_forward_expand(m->graph, product);
    return columns;
}

static tensor *result_read_again(model *m) {
    tensor *y = plain(m);
    return ggml_sub(m->nodes, ggml_relu(m->nodes, y), y);
}

static void a_middle_result_with_other_readers_is_written(void **state) {
    (void)state;
    expect(columns_read_again, 0, 2);
    expect(columns_as_output, 0, 0);
    expect(result_read_again, 1, 2);
}

/* x is freed after the im2col, and the product takes its place. */
static tensor *layers_in_a_row(model *m) {
    tensor *x = ggml_scale(m->nodes, given(m, F32, 40, 30, 4, 1), 2);
    ggml_set_name(x, "x");
    return convolve(m, x, 4)->src[0]->view_src;
}

static void the_output_may_lie_over_the_input(void **state) {
    (void)state;
    model m = open_model("Stridewise", 1, layers_in_a_row);
    assert_ptr_equal(ggml_get_tensor(m.nodes, "x")->data, m.result->data);
    close_model(&m);
    expect(layers_in_a_row, 1, 1);
}

static void filters_are_packed_once_and_again_when_they_change(void **state) {
    (void)state;
    assert_int_equal(compare(plain, 2, 1, -1).packed, 0);
    assert_int_equal(compare(plain, 2, 5, -1).packed, 1);
    assert_int_equal(compare(plain, 2, 6, 3).packed, 2);
}

static tensor *many_filters(model *m) {
    tensor *x = given(m, F32, 2, 2, 96, 1), *sum = convolve(m, x, 96);
    for (int i = 0; i < 7; i++) sum = ggml_add(m->nodes, sum, convolve(m, x, 96));
    return sum;
}

static void the_cache_keeps_to_its_cap(void **state) {
    (void)state;
    const counts c = compare(many_filters, 2, 4, 3);
    assert_in_range(c.packed, 1, 7);
    assert_in_range(c.cache, 1, 1 << 20);
}

static tensor *missing_expert(model *m) {
    tensor *ids = given(m, GGML_TYPE_I32, 2, 9, 1, 1);
    return ggml_mul_mat_id(m->nodes, given(m, F32, 32, 8, 2, 1), given(m, F32, 32, 2, 9, 1), ids);
}

static void an_id_of_minus_one_gives_zeros(void **state) {
    (void)state;
    expect(missing_expert, 0, 0);
}

static tensor *shared_inputs(model *m) {
    tensor *ids = given(m, GGML_TYPE_I32, 4, 9, 1, 1);
    return ggml_mul_mat_id(m->nodes, given(m, F32, 32, 8, 4, 1), given(m, F32, 32, 2, 9, 1), ids);
}

static tensor *line_with_two_pads(model *m) {
    tensor *x = given(m, F32, 3, 1, 1, 1);
    tensor *columns =
        ggml_im2col(m->nodes, given(m, F32, 2, 1, 1, 1), x, 1, 0, 0, 1, 1, 0, false, GGML_TYPE_F32);
    return ggml_scale_bias(m->nodes, columns, 1, 5);
}

static void what_only_ggml_can_say_is_left_to_it(void **state) {
    (void)state;
    expect(shared_inputs, 0, 1);
    expect(line_with_two_pads, 0, 2);
    char text[1 << 14] = "";
    FILE *file = fopen(log_path, "r");
    assert_non_null(file);
    assert_in_range(fread(text, 1, sizeof text - 1, file), 1, sizeof text - 2);
    fclose(file);
    assert_null(strstr(text, "y=f32[9,4,8]"));
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    log_path = argv[2];
    remove(log_path);
    setenv("STRIDEWISE_GGML_LOG", log_path, 1);
    setenv("STRIDEWISE_GGML_TAKE", "all", 1);
    setenv("STRIDEWISE_GGML_CACHE_MIB", "1", 1);
    if (!ggml_backend_load(argv[1])) return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_chain_becomes_one_convolution),
        cmocka_unit_test(bias_residual_and_activation_join_in),
        cmocka_unit_test(each_activation_joins_in_and_a_sum_may_follow_it),
        cmocka_unit_test(upsampling_joins_the_convolution_after_it),
        cmocka_unit_test(attention_is_one_step_unless_it_has_a_mask),
        cmocka_unit_test(pointwise_chains_are_one_pass),
        cmocka_unit_test(a_middle_result_with_other_readers_is_written),
        cmocka_unit_test(the_output_may_lie_over_the_input),
        cmocka_unit_test(filters_are_packed_once_and_again_when_they_change),
        cmocka_unit_test(the_cache_keeps_to_its_cap),
        cmocka_unit_test(an_id_of_minus_one_gives_zeros),
        cmocka_unit_test(what_only_ggml_can_say_is_left_to_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The oracle's decoders and the library's, against known answers and against a real ggml. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <stridewise/stridewise.h>

#include "base/numbers.h"
#include "base/text.h"
#include "ggml/api.h"
#include "ggml/types.h"

enum { LONGEST = 256, RANDOM_BLOCKS = 200 };

/* Of the block whose byte k is 37 k + 11: weights 0, 1, 17, half of them plus 5, and the last. */
static const struct {
    const char *type;
    double weights[5];
} answers[] = {{"q4_0", {-0.37902832, 0.252685547, -0.126342773, -1.01074219, 0}},
               {"q4_1", {51873.8945, 51872.5039, 51873.5156, 51872.6328, 51873.5156}},
               {"q5_0", {1.13708496, -0.252685547, 0, -0.758056641, 0.126342773}},
               {"q5_1", {51874.4023, 51875.0312, 51872.6328, 51875.7891, 51872.6328}},
               {"q8_0", {10.7391357, 15.4138184, -6.82250977, 11.8762207, -6.06445312}},
               {"q1_0", {0.126342773, -0.126342773, 0.126342773, 0.126342773, 0.126342773}},
               {"q2_0", {0, 0, 0.126342773, -0.126342773, 0.126342773}},
               {"iq4_nl", {-4.42199707, 3.15856934, -1.26342773, -16.0455322, 0.126342773}},
               {"mxfp4", {0, 3.61111865e-35, 3.61111865e-35, -4.81482486e-35, 3.61111865e-35}},
               {"nvfp4", {-0.12890625, 0.04296875, -1, 0, 160}},
               {"q2_K", {-75.9902344, -0, -0.000631213188, -0.000631213188, -13.8170376}},
               {"q3_K", {-1507.35938, 2009.8125, -2382, -148.875, -781.59375}},
               {"q4_K", {-2645429, -2645472, -2645472, -622444.312, -1815511.62}},
               {"q5_K", {-2645366.25, -2645472, -2645472, -622365.438, -1815504.12}},
               {"q6_K", {-2937.46289, 3481.4375, 1051, 747.195312, -123.164062}},
               {"iq4_xs", {8.21228027, -0.126342773, 4.42199707, 60.2655029, -2.02148438}},
               {"tq1_0", {0.284912109, 0.284912109, -0, 0.284912109, 0.284912109}},
               {"tq2_0", {17584, -8792, -8792, -8792, -8792}},
               {"iq1_s", {-0.33164978, 0.04737854, -0.33164978, -0.994949341, -0.552749634}},
               {"iq1_m", {52920, -370440, -113400, 793800, 113400}},
               {"iq2_xxs", {-7.47001648, 7.47001648, 7.47001648, 12.2394562, -10.1863861}},
               {"iq2_xs", {-1.38977051, 4.34303284, -2.4005127, 12.9027557, -2.4005127}},
               {"iq2_s", {-18.335495, 10.6601715, -15.6191254, 1.1844635, 9.87052917}},
               {"iq3_xxs", {-1.64245605, 1.13708496, -0.126342773, -4.16931152, -1.8951416}},
               {"iq3_s", {-10.2337646, 30.7012939, -30.7012939, 1.8951416, 28.427124}}};

static const struct {
    const char *type;
    unsigned char bytes[20];
    double weights[32];
} rotated_answers[] = {
    {"tq4_1s",
     {0x00, 0x3c, 0x00, 0x38, 0x61, 0x0b, 0xa5, 0x4f, 0xfa, 0x94,
      0x3e, 0xd8, 0x83, 0x2d, 0xc7, 0x61, 0x1c, 0xb6, 0x50, 0xfa},
     {0.279208,  -0.194328, -0.405072, 1.079975, -1.023588, -0.013696, -1.122563, -1.071003,
      1.582264,  -1.130899, -0.029280, 3.341753, -1.075412, 0.753004,  1.558470,  0.071867,
      -0.759256, -0.790230, 0.600559,  1.138534, -1.013493, 1.969480,  -0.999016, -1.024789,
      1.193607,  0.964257,  -1.903615, 1.754296, -1.156710, -0.970344, -0.231280, 1.764097}},
    {"tq3_1s",
     {0x00, 0x3c, 0x00, 0x38, 0xf1, 0x50, 0x9d, 0x3a, 0xe3, 0xa1, 0x43, 0x75, 0xc6, 0x8c, 0x87,
      0xea},
     {-0.028721, 0.000000,  0.407248,  0.407932, -1.108335, 0.390013,  -0.434213, -2.572103,
      0.000000,  -1.275271, -0.407932, 0.407248, -1.258439, -1.108335, -0.355433, 0.434213,
      0.009574,  0.000000,  1.221743,  1.223796, -0.317630, 1.823675,  -1.147196, -1.855272,
      0.000000,  0.425090,  -1.223796, 1.221743, -0.470717, 0.317630,  -1.220011, 1.147196}}};

/* The library's weights are its product with the identity. */
static void decode_by_library(const char *isa, swb_type type, const void *block, float *weights) {
    static float identity[LONGEST * LONGEST];
    const int64_t length = type_length(type);
    for (int64_t i = 0; i < length * length; i++) identity[i] = i % (length + 1) == 0 ? 1 : 0;
    sw_type own = 0;
    while (!same_string(sw_type_name(own), type_name(type))) own++;
    const sw_layout x = sw_layout_packed(SW_F32, 2, (int64_t[]){length, length}),
                    w = sw_layout_packed(own, 2, (int64_t[]){1, length}),
                    y = sw_layout_packed(SW_F32, 2, (int64_t[]){length, 1});
    const sw_problem problem = {
        .size = sizeof problem, .op = SW_OP_MATMUL, .x = &x, .w = &w, .y = &y};
    sw_context *context;
    sw_plan *plan;
    assert_int_equal(
        sw_context_create(
            &(sw_context_options){.size = sizeof(sw_context_options), .isa = isa, .threads = 1},
            &context, NULL),
        SW_OK);
    assert_int_equal(sw_plan_create(context, &problem, NULL, &plan, NULL), SW_OK);
    sw_buffers buffers = {.size = sizeof buffers,
                          .x = identity,
                          .w = block,
                          .y = weights,
                          .workspace_size = sw_plan_workspace_size(plan)};
    buffers.workspace = malloc(buffers.workspace_size + 1);
    assert_int_equal(sw_plan_run(plan, &buffers, NULL), SW_OK);
    free(buffers.workspace);
    sw_plan_destroy(plan);
    sw_context_destroy(context);
}

typedef struct {
    swb_type type;
    double by_oracle[LONGEST];
    float by_library[LONGEST];
} decoded;

static decoded decode_twice(swb_type type, const void *block, int turn) {
    static const char *const instruction_sets[] = {NULL, "avx2", "generic"};
    decoded d = {.type = type};
    read_block(type, block, d.by_oracle);
    decode_by_library(instruction_sets[turn % 3], type, block, d.by_library);
    return d;
}

static void assert_weight(const decoded *d, int64_t i, double expected, double allowed) {
    if (!(fabs((float)d->by_oracle[i] - expected) <= allowed &&
          fabs(d->by_library[i] - expected) <= allowed))
        fail_msg("%s, weight %d: the oracle has %.9g and the library %.9g, not %.9g",
                 type_name(d->type), (int)i, d->by_oracle[i], d->by_library[i], expected);
}

static void known_answers(void **state) {
    (void)state;
    unsigned char block[LONGEST];
    for (int k = 0; k < LONGEST; k++) block[k] = (unsigned char)(37 * k + 11);
    for (int i = 0; i < 3 * COUNT_OF(answers); i++) {
        const decoded d = decode_twice((swb_type)find_type(answers[i / 3].type), block, i);
        const int64_t length = type_length(d.type),
                      places[] = {0, 1, 17, length / 2 + 5, length - 1};
        for (int j = 0; j < COUNT_OF(places); j++)
            assert_weight(&d, places[j], (float)answers[i / 3].weights[j], 0);
    }
    for (int i = 0; i < 3 * COUNT_OF(rotated_answers); i++) {
        const decoded d = decode_twice((swb_type)find_type(rotated_answers[i / 3].type),
                                       rotated_answers[i / 3].bytes, i);
        for (int j = 0; j < 32; j++) assert_weight(&d, j, rotated_answers[i / 3].weights[j], 1e-6);
    }
    /* The one more is FP8. */
    assert_int_equal(COUNT_OF(answers) + COUNT_OF(rotated_answers) + 1, own_quantized_type_count());
}

/* The values are those of the OCP specification's table. */
static void known_answers_in_fp8(void **state) {
    (void)state;
    static const struct {
        unsigned char byte;
        double value;
    } known[] = {{0x00, 0}, {0x01, 0x1p-9}, {0x07, 7 * 0x1p-9}, {0x08, 0x1p-6},
                 {0x38, 1}, {0x7e, 448},    {0xfe, -448}};
    for (int i = 0; i < 3 * COUNT_OF(known); i++) {
        const decoded d = decode_twice(SWB_F8_E4M3, &known[i / 3].byte, i);
        assert_weight(&d, 0, known[i / 3].value, 0);
    }
    for (int i = 0; i < 6; i++) {
        const decoded d = decode_twice(SWB_F8_E4M3, i % 2 ? "\x7f" : "\xff", i);
        assert_true(isnan(d.by_oracle[0]) && isnan(d.by_library[0]));
    }
}

static void compare_with_ggml(swb_type type, borrowed_decoder *decoder) {
    generator g = {.seed = type};
    for (int compared = 0; compared < RANDOM_BLOCKS;) {
        _Alignas(16) unsigned char block[LONGEST];
        float expected[LONGEST], sum = 0;
        for (int k = 0; k < LONGEST; k++) block[k] = (unsigned char)draw(&g, 0, 255);
        decoder(block, expected, type_length(type));
        for (int64_t i = 0; i < type_length(type); i++) sum += fabsf(expected[i]);
        /* One that is not finite would spread through the product. */
        if (!isfinite(sum)) continue;
        const decoded d = decode_twice(type, block, compared++);
        for (int64_t i = 0; i < type_length(type); i++) assert_weight(&d, i, expected[i], 0);
    }
}

static void random_blocks_match_ggml(void **state) {
    (void)state;
    static const char *const builds[] = {"ggml", "ggml-9222"};
    for (int i = 0; i < COUNT_OF(builds) && getenv("SW_PEERS") && ggml_type_number("q4_0") < 0;
         i++) {
        char *folder = format_string("%s/%s", getenv("SW_PEERS"), builds[i]);
        load_ggml_base(folder, &(swb_report){0});
        free(folder);
    }
    if (ggml_type_number("q4_0") < 0) skip();
    int compared = 0;
    for (int i = 0; i < own_quantized_type_count(); i++) {
        const swb_type type = (swb_type)decodable_type(i);
        /* A rotation is summed in another order by each decoder, so its bits may differ. */
        if (is_rotated(type)) continue;
        const int number = ggml_type_number(type_name(type));
        if (number >= 0) compare_with_ggml(type, ggml_type_at(number)->decoder);
        compared += number >= 0;
    }
    print_message("%d types compared\n", compared);
    assert_true(compared >= 23);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(known_answers),
                                       cmocka_unit_test(known_answers_in_fp8),
                                       cmocka_unit_test(random_blocks_match_ggml)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

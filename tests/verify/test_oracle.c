/* The oracle against answers worked out from the definitions. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cases/own_form.h"
#include "oracle/number.h"
#include "oracle/oracle.h"

enum { MAX_OUTPUTS = 12 };

static const double counting[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
static const double decades[] = {1, 10, 100, 1000, 10000, 100000};

/* x counts from 1 and w holds powers of ten, so each digit of an output names the input it took. */
static const struct {
    const char *form;
    int64_t count;
    double y[MAX_OUTPUTS];
} answers[] = {
    {"conv x=f32[1,1,4] w=f32[1,1,2]", 3, {21, 32, 43}},
    {"conv x=f32[1,1,5] w=f32[1,1,2] stride=2 pad=1:0", 3, {10, 32, 54}},
    {"conv x=f32[1,1,4] w=f32[1,1,2] dilation=2 pad=-1:2", 3, {42, 3, 4}},
    {"conv x=f32[1,1,3,3] w=f32[1,1,2,2]", 4, {5421, 6532, 8754, 9865}},
    {"conv x=f32[1,1,3,3] w=f32[1,1,2,1] stride=1,2 pad=0:1,0", 6, {41, 63, 74, 96, 7, 9}},
    {"conv x=f32[2,2,2] w=f32[1,2,1]", 4, {31, 42, 75, 86}},
    {"conv x=f32[1,4,1] w=f32[2,2,1] groups=2", 2, {21, 4300}},
    {"conv x=f32[1,1,2,2,2] w=f32[1,1,2,1,2]", 2, {6521, 8743}},
    {"conv x=f32[1,1,2] w=f32[2,1,1] bias=f32 residual=f32", 4, {3, 5, 15, 26}},
    {"conv x=f32[1,1,4] w=f32[1,1,2] act=clamp:25:40", 3, {25, 32, 40}},
    {"conv x=f32[1,1,1] w=f32[1,1,1] act=silu", 1, {0.7310585786300049}},
    {"conv x=f32[1,1,1] w=f32[1,1,1] act=gelu", 1, {0.8413447460685429}},
    {"conv x=i8[1,1,3] w=i8[1,1,1] y=i8 scale=f32 y-scale=2 y-zero-point=126",
     3,
     {126.5, 127, 127}},
    {"conv-transpose x=f32[1,1,2] w=f32[1,1,3] stride=2", 5, {1, 10, 102, 20, 200}},
    {"conv-transpose x=f32[1,2,2] w=f32[2,1,2] pad=1:0", 2, {3412, 4020}},
    {"conv-transpose x=f32[1,1,2] w=f32[1,1,2] y=f32[1,1,7] stride=3 dilation=2",
     7,
     {1, 0, 10, 2, 0, 20, 0}},
    {"conv-backward-data x=f32[1,2,1] w=f32[2,1,2] y=f32[1,1,3] stride=2", 3, {201, 2010, 0}},
    {"conv-backward-weights x=f32[1,1,4] w=f32[1,1,3] kernel=2", 2, {321, 432}},
    {"conv-backward-weights x=f32[1,1,5] w=f32[1,1,2] y=f32[1,1,2] stride=3 dilation=2 pad=1",
     2,
     {30, 52}},
    {"conv-backward-weights x=f32[2,2,1] w=f32[2,2,1] kernel=1", 4, {301, 402, 3010, 4020}},
    {"conv-backward-weights x=f32[1,2,2,1] w=f32[1,2,2,1] kernel=1 groups=2", 2, {21, 4300}},
    {"conv x=u8[1,1,4] w=i8[3,1,1] y=i8", 12, {1, 2, 3, 4, 10, 20, 30, 40, 100, 127, 127, 127}},
    {"im2col x=f32[1,2,3] kernel=2", 8, {1, 2, 4, 5, 2, 3, 5, 6}},
    {"im2col x=f32[1,1,2,2] kernel=2 pad=0,1:0", 8, {0, 1, 0, 3, 1, 2, 3, 4}},
    {"col2im x=f32[1,2,2] kernel=2", 3, {1, 5, 4}},
    {"matmul x=f32[2,2] w=f32[2,2]", 4, {21, 2100, 43, 4300}},
    {"matmul-id x=f32[2,1,1] w=f32[5,1,1] ids=i32[2,2]", 4, {10, 100, 2000, 20000}},
    {"matmul x=f32[4,1,1] w=f32[2,1,1]", 4, {1, 2, 30, 40}},
};

static void known_answers(void **state) {
    (void)state;
    for (int i = 0; i < COUNT_OF(answers); i++) {
        test_case c;
        text error = {0};
        if (!parse_own_form(answers[i].form, &c, &error)) fail_msg("%s", text_string(&error));
        const swb_problem *p = &c.now.problem;
        oracle_inputs in = {.definition = op_of(p)->oracle, .problem = p};
        for (int o = 0; o < OPERAND_COUNT; o++)
            if (o != SWB_Y && p->operand[o].rank) in.values[o] = o == SWB_W ? decades : counting;
        assert_int_equal(tensor_elements(&p->operand[SWB_Y]), answers[i].count);
        for (int64_t k = 0; k < answers[i].count; k++) {
            double value, magnitude;
            oracle_compute(&in, k, 1, &value, &magnitude);
            if (fabs(value - answers[i].y[k]) > 1e-15)
                fail_msg("%s: output %d is %.17g", answers[i].form, (int)k, value);
        }
        free_case(&c);
    }
}

static void narrow_types_round_to_even(void **state) {
    (void)state;
    static const struct {
        swb_type type;
        uint16_t bits;
        double given, kept;
    } numbers[] = {{SWB_F16, 0x3c00, 1 + 0x1p-11, 1},
                   {SWB_F16, 0x3c02, 1 + 0x3p-11, 1 + 0x1p-9},
                   {SWB_F16, 0x7bff, 65519, 65504},
                   {SWB_F16, 0x7c00, 65520, INFINITY},
                   {SWB_F16, 0x8001, -0x1.1p-25, -0x1p-24},
                   {SWB_BF16, 0x3f82, 1 + 0x3p-8, 1 + 0x1p-6},
                   {SWB_BF16, 0xc040, -3, -3}};
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        uint16_t bits[2];
        write_number(numbers[i].type, (char *)bits, numbers[i].given);
        assert_int_equal(bits[0], numbers[i].bits);
        assert_true(read_number(numbers[i].type, (char *)bits) == numbers[i].kept);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(known_answers),
                                       cmocka_unit_test(narrow_types_round_to_even)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

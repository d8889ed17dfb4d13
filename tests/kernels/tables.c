#include "tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const sw_kernels sw_kernels_avx512_emulated;
extern const sw_block_kernels sw_blocks_vnni_emulated, sw_blocks_avx_vnni_emulated, sw_blocks_avx2,
    sw_blocks_dotprod;
extern const sw_word_kernels sw_words_avx512_f32_emulated, sw_words_avx512_bf16_emulated,
    sw_words_avx512_int16_emulated, sw_words_avx512_int8_emulated, sw_words_avx_vnni_int16_emulated,
    sw_words_avx_vnni_int8_emulated;

enum { RUNS = 300, MAX_BUFFERS = 16, MAX_TABLES = 4, MAX_TESTS = 16 };

typedef struct {
    const kernel_test *test;
    const sw_kernels *table;
    char name[64];
} pairing;

static uint64_t seed;
static float *buffers[MAX_BUFFERS];
static int buffer_count;

/* A CPU that has the newer of two sets of integer instructions can run the older too. */
const sw_block_kernels *draw_block_kernels(const sw_kernels *table) {
    if (table == &sw_kernels_avx512_emulated)
        return draw(0, 1) ? &sw_blocks_vnni_emulated : &sw_blocks_avx_vnni_emulated;
    const sw_block_kernels *best = sw_block_kernels_for(table);
#if defined(__x86_64__)
    if (!strcmp(best->name, "avx-vnni") && draw(0, 1)) return &sw_blocks_avx2;
#elif defined(__aarch64__)
    if (!strcmp(best->name, "neon-i8mm") && draw(0, 1)) return &sw_blocks_dotprod;
#endif
    return best;
}

const sw_word_kernels *draw_word_kernels(const sw_kernels *table, sw_word_format format) {
    static const sw_word_kernels *const emulated[SW_WORD_FORMATS][2] = {
        {&sw_words_avx512_f32_emulated, &sw_words_avx512_f32_emulated},
        {&sw_words_avx512_bf16_emulated, &sw_words_avx512_bf16_emulated},
        {&sw_words_avx512_int16_emulated, &sw_words_avx_vnni_int16_emulated},
        {&sw_words_avx512_int8_emulated, &sw_words_avx_vnni_int8_emulated}};
    return table == &sw_kernels_avx512_emulated ? emulated[format][draw(0, 1)]
                                                : sw_word_kernels_for(table, format);
}

int64_t draw(int64_t low, int64_t high) {
    seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return low + (int64_t)(seed >> 24) % (high - low + 1);
}

static float *allocate_floats(int64_t count) {
    assert_true(buffer_count < MAX_BUFFERS);
    return buffers[buffer_count++] = malloc((size_t)count * sizeof(float));
}

float *draw_floats(int64_t count) {
    float *values = allocate_floats(count);
    for (int64_t i = 0; i < count; i++) values[i] = (float)draw(-8, 8);
    return values;
}

float *copy_floats(const float *values, int64_t count) {
    return memcpy(allocate_floats(count), values, (size_t)count * sizeof *values);
}

static int free_buffers(void **state) {
    (void)state;
    while (buffer_count) free(buffers[--buffer_count]);
    return 0;
}

static void run_pairing(void **state) {
    const pairing *p = *state;
    seed = 1;
    for (int run = 0; run < RUNS; run++) {
        p->test->check(p->table);
        free_buffers(NULL);
    }
}

int run_kernel_tests(const kernel_test *tests, int count) {
    static const char *const names[] = {"generic", "avx2", "avx512", "neon"};
    const sw_kernels *tables[MAX_TABLES + 1] = {&sw_kernels_avx512_emulated};
    size_t table_count = 1, listed = 0;
    for (int i = 0; i < MAX_TABLES; i++)
        if (!strcmp(sw_kernels_up_to(names[i])->name, names[i]))
            tables[table_count++] = sw_kernels_up_to(names[i]);
    static pairing pairings[MAX_TESTS * (MAX_TABLES + 1)];
    static struct CMUnitTest list[MAX_TESTS * (MAX_TABLES + 1)];
    if (count > MAX_TESTS) return 1;
    for (int i = 0; i < count; i++)
        for (size_t t = 0; t < table_count; t++, listed++) {
            pairing *p = &pairings[listed];
            *p = (pairing){.test = &tests[i], .table = tables[t]};
            snprintf(p->name, sizeof p->name, "%s, %s%s", tests[i].name, tables[t]->name,
                     t ? "" : " through SIMDe");
            list[listed] = (struct CMUnitTest){p->name, run_pairing, NULL, free_buffers, p};
        }
    return _cmocka_run_group_tests("kernels", list, listed, NULL, NULL) != 0;
}

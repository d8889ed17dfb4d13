#include "choice.h"

/* With fewer rows of w than this, preparing x costs more than our kernel saves. ggml's float
 * kernels are slow on short sums. */
enum { MIN_ROWS = 128, MIN_FLOAT_COLUMNS = 16, SHORT_SUM = 128 };
/* So few columns, as in a beam search, go to a kernel that reads the weights once. */
enum { MIN_FEW_COLUMNS = 3, FEW_MIN_SIDE = 512 };
/* Without AVX-512, our lead comes only with more columns. */
enum { MIN_NARROW_FLOAT_COLUMNS = 128, MIN_NARROW_CODEBOOK_COLUMNS = 4 };

static struct { bool timed, wide, wide_integers, rival_multiplies_bf16; } cpu;

void learn_rival(void) {
    cpu.wide = !strcmp(host.isa, "avx512");
    cpu.timed = (cpu.wide || !strcmp(host.isa, "avx2")) && !cpu_has_feature("AMX_INT8");
    cpu.rival_multiplies_bf16 = cpu_has_feature("AVX512_BF16");
#ifdef __x86_64__
    cpu.wide_integers = cpu.wide && __builtin_cpu_supports("avx512vnni");
#endif
}

bool takes_chains(void) { return cpu.timed || host.take_all; }

static int64_t rows_of(const problem *p) { return p->layout[W].extent[p->layout[W].rank - 2]; }

static int64_t columns_of(const problem *p) {
    const int64_t *y = p->layout[Y].extent;
    return p->op == SW_OP_MATMUL ? y[2] : y[0] * y[1] / p->layout[W].extent[0];
}

static bool is_faster_without_vnni(sw_type type) {
    static const sw_type faster[] = {SW_Q4_0, SW_Q4_1, SW_Q5_0, SW_Q5_1,   SW_Q8_0,
                                     SW_Q1_0, SW_Q2_0, SW_Q5_K, SW_IQ4_XS, SW_MXFP4};
    for (size_t i = 0; i < sizeof faster / sizeof *faster; i++)
        if (type == faster[i]) return true;
    return false;
}

static bool is_iq1(sw_type type) { return type == SW_IQ1_S || type == SW_IQ1_M; }

static bool has_codebook(sw_type type) {
    return is_iq1(type) || type == SW_IQ2_XXS || type == SW_IQ2_XS || type == SW_IQ2_S ||
           type == SW_IQ3_XXS || type == SW_IQ3_S;
}

bool is_always_faster_here(const problem *p) {
    const sw_type type = p->layout[W].type;
    if (!cpu.timed || !p->policy || rows_of(p) < MIN_ROWS || !sw_type_name(type)) return false;
    if (cpu.wide_integers) return type != SW_TQ1_0 && type != SW_TQ2_0 && !is_iq1(type);
    return is_faster_without_vnni(type);
}

bool is_faster_here(const tensor *node, const problem *p) {
    if (!is_matmul(p->op)) return true;
    for (int i = 0; i < 2; i++)
        if (node->src[i]->nb[0] != ggml_type_size(node->src[i]->type)) return true;
#ifdef HAS_GGML_HINT_NONE
    if (p->op == SW_OP_MATMUL && node->op_params[1] != GGML_HINT_NONE) return false;
#endif
    if (!cpu.timed) return false;
    const sw_type type = p->layout[W].type;
    if (type == SW_F8_E4M3) return true;
    if (p->policy) {
        const int64_t fewest =
            has_codebook(type) && !cpu.wide_integers ? MIN_NARROW_CODEBOOK_COLUMNS : 2;
        return is_always_faster_here(p) || (rows_of(p) >= MIN_ROWS && columns_of(p) >= fewest);
    }
    const int64_t terms = node->src[0]->ne[0];
    if (columns_of(p) < MIN_FLOAT_COLUMNS)
        return columns_of(p) >= MIN_FEW_COLUMNS && type != SW_BF16 && rows_of(p) >= FEW_MIN_SIDE &&
               terms >= FEW_MIN_SIDE;
    if (terms <= SHORT_SUM) return rows_of(p) >= MIN_ROWS / 2;
    return (cpu.wide || columns_of(p) >= MIN_NARROW_FLOAT_COLUMNS) && rows_of(p) >= MIN_ROWS &&
           !(type == SW_BF16 && cpu.rival_multiplies_bf16);
}

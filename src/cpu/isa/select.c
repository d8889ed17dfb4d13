/* Chooses a kernel table at run time. This file is built for the baseline instruction set. */
#include <string.h>

#include "cpu/kernels.h"

extern const sw_kernels sw_kernels_generic, sw_kernels_avx2, sw_kernels_avx512, sw_kernels_neon;

#ifdef __x86_64__
#include <cpuid.h>

/* Every CPU with these has F16C too. Asking would cost a trap into the hypervisor. */
static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
#endif

unsigned sw_cpu_model(void) {
#ifdef __x86_64__
    unsigned signature, b, c, d;
    if (__get_cpuid(1, &signature, &b, &c, &d)) return signature;
#endif
    return 0;
}

const sw_kernels *sw_kernels_up_to(const char *limit) {
    bool allow_avx512 = !limit || !strcmp(limit, "avx512");
    bool allow_avx2 = allow_avx512 || !strcmp(limit, "avx2");
    bool allow_neon = !limit || !strcmp(limit, "neon");
    if (!allow_avx2 && !allow_neon && strcmp(limit, "generic") != 0) return NULL;
#ifdef __x86_64__
    if (allow_avx2 && has_avx2())
        return allow_avx512 && __builtin_cpu_supports("avx512f") ? &sw_kernels_avx512
                                                                 : &sw_kernels_avx2;
#endif
#ifdef __aarch64__
    if (allow_neon) return &sw_kernels_neon;
#endif
    return &sw_kernels_generic;
}

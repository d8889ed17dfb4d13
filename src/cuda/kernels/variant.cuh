/* Compiling a kernel for one shape and some of its choices. */
#ifndef SW_CUDA_VARIANT_CUH
#define SW_CUDA_VARIANT_CUH

#include <math.h>

#include "cuda/kernels/instructions.cuh"
#include "cuda/variants.h"

/* The build already forbids reordering. */
#define PRECISE

template <uint THREADS, uint A = 0, uint B = 0, uint C = 0, uint D = 0, uint E = 0> struct sized {
    static CONSTANT uint at(uint i) {
        return i == 0 ? THREADS : i == 1 ? A : i == 2 ? B : i == 3 ? C : i == 4 ? D : E;
    }
};

/* The choices that are not listed are left to run time. */
template <uint... PAIRS> struct choosing {
    static CONSTANT uint at(uint) { return SW_ANY; }
};
template <uint WHICH, uint VALUE, uint... PAIRS> struct choosing<WHICH, VALUE, PAIRS...> {
    static CONSTANT uint at(uint which) {
        return which == WHICH ? VALUE : choosing<PAIRS...>::at(which);
    }
};

template <uint... PAIRS> using in_floats = choosing<SW_INTEGER_SUMS, 0, PAIRS...>;
template <uint... PAIRS>
using unquantized = choosing<SW_AT_W, SW_ANY_ELEMENT, SW_AT_IDS, SW_GPU_ABSENT, PAIRS...>;
template <uint X, uint W, uint... PAIRS>
using of_types = in_floats<SW_AT_X, X, SW_AT_W, W, SW_ALIGNED, 1, PAIRS...>;

/* The registers are shared out so that BLOCKS blocks fit on a multiprocessor. */
template <class Kernel, uint BLOCKS>
KERNEL(Kernel::THREADS, BLOCKS)
void sw_kernel(KERNEL_ARGUMENTS arguments) {
    Kernel{arguments, shared_memory()}.run();
}

template <class Kernel, uint BLOCKS = 1> static sw_variant variant(sw_gpu_kernel kernel) {
    sw_variant v = {
        kernel, {}, {}, reinterpret_cast<sw_cuda_function *>(sw_kernel<Kernel, BLOCKS>)};
    for (uint i = 0; i < SW_SHAPE_WORDS; i++) v.shape[i] = Kernel::shape::at(i);
    for (uint i = 0; i < SW_CHOICES; i++) v.choice[i] = Kernel::choices::at(i);
    return v;
}

#endif

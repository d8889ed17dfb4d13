/* Compiling a kernel for one config and some of its specialization constants. */
#ifndef SW_CUDA_PRELUDE_INSTANCE_CUH
#define SW_CUDA_PRELUDE_INSTANCE_CUH

#include <math.h>

#include "cuda/instances.h"
#include "cuda/prelude/instructions.cuh"

/* The build already forbids reordering. */
#define PRECISE

/* An array that each thread has for the whole of its run. */
#define PRIVATE(type, name, count) type name[count] = {};

/* Runs a statement with `type`, w's, and `wide`, whether w has SW_WIDE. In an instance that has,
 * the statement is compiled once for each type, so that a main loop in it makes no choices. */
#define BY_TYPE_OF_W(with_floats, statement)                                                       \
    by_type_of_w<with_floats>([&](uint type, bool wide) INLINED { statement; })

TABLE uint codebook_words[SW_CODEBOOK_WORDS] = {
#include "core/codebook_entries.h"
};

template <uint THREADS, uint A = 0, uint B = 0, uint C = 0, uint D = 0, uint E = 0> struct sized {
    static CONSTANT uint at(uint i) {
        return i == 0 ? THREADS : i == 1 ? A : i == 2 ? B : i == 3 ? C : i == 4 ? D : E;
    }
};

/* Pairs of a specialization constant and its value. The others are read at run time. */
template <uint... PAIRS> struct specialized {
    static CONSTANT uint at(uint) { return SW_ANY; }
};
template <uint WHICH, uint VALUE, uint... PAIRS> struct specialized<WHICH, VALUE, PAIRS...> {
    static CONSTANT uint at(uint which) {
        return which == WHICH ? VALUE : specialized<PAIRS...>::at(which);
    }
};

template <uint... PAIRS> using in_floats = specialized<SW_SPEC_INTEGER_SUMS, 0, PAIRS...>;
template <uint... PAIRS>
using unquantized = specialized<SW_AT_W, SW_ANY_ELEMENT, SW_AT_IDS, SW_GPU_ABSENT, PAIRS...>;
template <uint... PAIRS> using float_weights = unquantized<SW_SPEC_INTEGER_SUMS, 0, PAIRS...>;
template <uint X, uint W, uint... PAIRS>
using of_types = in_floats<SW_AT_X, X, SW_AT_W, W, SW_SPEC_ALIGNED, SW_ELEMENTS_ALIGNED, PAIRS...>;
using wide_weights = in_floats<SW_SPEC_ALIGNED, SW_ELEMENTS_ALIGNED | SW_WIDE(SW_AT_W)>;

/* The registers are shared out so that BLOCKS_PER_SM blocks fit on a multiprocessor. */
template <class Kernel, uint BLOCKS_PER_SM>
KERNEL(Kernel::THREADS, BLOCKS_PER_SM)
void sw_kernel(KERNEL_ARGUMENTS arguments) {
    Kernel{arguments, arguments.parameters.contraction, arguments.parameters.halo,
           dynamic_shared_memory()}
        .run();
}

template <class Kernel, uint BLOCKS_PER_SM = 1> static sw_cuda_instance instance() {
    sw_cuda_instance made = {
        {}, {}, reinterpret_cast<sw_cuda_function *>(sw_kernel<Kernel, BLOCKS_PER_SM>)};
    for (uint i = 0; i < SW_CONFIG_WORDS; i++) made.config[i] = Kernel::compiled_config::at(i);
    for (uint i = 0; i < SW_SPECS; i++) made.spec[i] = Kernel::compiled_spec(i);
    return made;
}

#endif

#include "cuda/instances.h"

static bool admits(uint32_t compiled, uint32_t given) {
    if (compiled == SW_ANY_ELEMENT) return !SW_CODE_HAS(given, SW_QUANTIZED);
    return compiled == SW_ANY || compiled == given;
}

static bool takes(const sw_cuda_instance *instance, const sw_launch *launch, uint32_t alignment) {
    for (int i = 0; i < SW_CONFIG_WORDS; i++)
        if (!admits(instance->config[i], launch->config[i])) return false;
    for (int i = 0; i < SW_SPECS; i++)
        if (i != SW_SPEC_ALIGNED &&
            !admits(instance->spec[i], launch->parameters.contraction.spec[i]))
            return false;
    const uint32_t needed = instance->spec[SW_SPEC_ALIGNED];
    return needed == SW_ANY || (alignment & needed) == needed;
}

const sw_cuda_instance *sw_instance_for(const sw_launch *launch, uint32_t alignment) {
    for (const sw_cuda_instance *instance = launch->code->instances; instance->function; instance++)
        if (takes(instance, launch, alignment)) return instance;
    return NULL;
}

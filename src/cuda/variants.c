#include "cuda/variants.h"

#include <stddef.h>

const sw_variant *const sw_variant_lists[] = {
    sw_small_variants, sw_dots_variants, sw_tiles_variants, sw_fma_variants, sw_mma_variants, NULL};

static bool admits(uint32_t compiled, uint32_t given) {
    return compiled == SW_ANY || compiled == given;
}

static bool takes(const sw_variant *v, const sw_launch *launch, bool aligned) {
    for (int i = 0; i < SW_SHAPE_WORDS; i++)
        if (!admits(v->shape[i], launch->shape[i])) return false;
    for (int i = 0; i < SW_CHOICES; i++) {
        const uint32_t given = i == SW_ALIGNED ? aligned : launch->word[SW_CHOICE(i)];
        if (v->choice[i] == SW_ANY_ELEMENT ? given >= SW_GPU_Q4_0 && given != SW_GPU_ABSENT
                                           : !admits(v->choice[i], given))
            return false;
    }
    return v->kernel == launch->kernel;
}

const sw_variant *sw_variant_for(const sw_launch *launch, bool aligned) {
    for (const sw_variant *const *list = sw_variant_lists; *list; list++)
        for (const sw_variant *v = *list; v->function; v++)
            if (takes(v, launch, aligned)) return v;
    return NULL;
}

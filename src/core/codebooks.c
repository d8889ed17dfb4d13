#include "core/arithmetic.h"
#include "core/types.h"

_Alignas(SW_LINE_BYTES) const uint32_t sw_codebook_words[SW_CODEBOOK_WORDS + 1] = {
#include "core/codebook_entries.h"
};

#include "workshop.h"

#include <stdio.h>

char *reserve_workspace(workshop *shop, size_t bytes) {
    if (shop->workspace && bytes <= shop->workspace_size) return shop->workspace;
    free(shop->workspace);
    shop->workspace = aligned_alloc(64, in_whole_lines(bytes + 1));
    shop->workspace_size = bytes;
    if (!shop->workspace)
        fprintf(stderr, "Stridewise: no memory for a workspace of %zu bytes\n", bytes);
    return shop->workspace;
}

void free_workshop(workshop *shop) {
    free_plans(&shop->plans);
    free_weights(&shop->weights);
    free(shop->pool.slots);
    free(shop->workspace);
}

#include "stridewise/mirror.h"

enum { WORKSPACE = MIRRORED - 1 };

static char *start_of(const swb_buffers *b, int i) {
    return (i == WORKSPACE ? (char *)b->workspace : b->data[i]) - b->guard;
}

sw_status send_buffers(mirror *m, const swb_problem *p, const swb_buffers *host,
                       size_t workspace_bytes, sw_error *error) {
    free_mirror(m);
    m->buffers = *host;
    sw_status status = SW_OK;
    for (int i = 0; i < MIRRORED && !status; i++) {
        const int shared = i == SWB_RESIDUAL && p->residual_is_y;
        if (shared) m->buffers.data[i] = m->buffers.data[SWB_Y];
        if (shared || (i == WORKSPACE ? !workspace_bytes : !p->operand[i].rank)) continue;
        m->bytes[i] = (i == WORKSPACE ? workspace_bytes : host->bytes[i]) + 2 * host->guard;
        status = sw_allocate(m->context, m->bytes[i], &m->allocation[i], error);
        if (status) break;
        char *data = (char *)m->allocation[i] + host->guard;
        if (i == WORKSPACE) m->buffers.workspace = data;
        else m->buffers.data[i] = data;
        status = sw_upload(m->context, m->allocation[i], start_of(host, i), m->bytes[i], error);
    }
    return status;
}

sw_status fetch_buffers(const mirror *m, const swb_buffers *host, sw_error *error) {
    sw_status status = SW_OK;
    for (int i = 0; i < MIRRORED && !status; i++)
        if (m->allocation[i])
            status =
                sw_download(m->context, start_of(host, i), m->allocation[i], m->bytes[i], error);
    return status;
}

void free_mirror(mirror *m) {
    for (int i = 0; i < MIRRORED; i++) {
        sw_free(m->context, m->allocation[i]);
        m->allocation[i] = NULL;
    }
}

/* The worker process: it calls the backend, and judges nothing. */
#include <string.h>

#include "base/os.h"
#include "run/protocol.h"
#include "run/versions.h"

#define SHORTEST_SAMPLE 20e-6 /* seconds; quicker runs are timed in batches */

typedef struct {
    swb_backend backend;
    void *state, *plan;
    bool planned;
    swb_problem problem;
    swb_buffers buffers;
    os_shared slots[SLOT_COUNT];
} server;

static void list_names(const server *s, const request *asked, reply *answer) {
    if (asked->question == ASK_SOLVERS && op_of(&asked->problem)->since > s->backend.version)
        return;
    for (int i = 0;; i++) {
        const char *name = NULL;
        if (asked->question == ASK_DEVICES && s->backend.device)
            name = s->backend.device(s->state, i);
        if (asked->question == ASK_SOLVERS && s->backend.solver)
            name = s->backend.solver(s->state, asked->problem.op, i);
        size_t used = strlen(answer->list);
        if (!name || used + strlen(name) + 2 > LIST_BYTES) return;
        snprintf(answer->list + used, LIST_BYTES - used, "%s\n", name);
    }
}

static void release(server *s) {
    if (s->planned && s->backend.release) s->backend.release(s->plan);
    s->planned = false;
    s->plan = NULL;
}

static swb_status plan(server *s, const request *asked, swb_report *report) {
    release(s);
    /* An older backend might take such a value for one that it knows, and be blamed for it. */
    const char *newer = first_newer_than(s->backend.version, &asked->problem);
    if (newer) {
        snprintf(report->message, SWB_TEXT,
                 "%s is newer than the backend; one that knows it sets its version to SWB_VERSION",
                 newer);
        return SWB_UNSUPPORTED;
    }
    s->problem = asked->problem;
    name_newer_types(s->backend.version, &s->problem);
    swb_status status = s->backend.plan(s->state, &s->problem,
                                        asked->solver[0] ? asked->solver : NULL, &s->plan, report);
    s->planned = status == SWB_OK;
    return status;
}

static bool map_buffers(server *s, const request *asked) {
    s->buffers = (swb_buffers){.size = sizeof s->buffers, .guard = (size_t)asked->guard};
    for (int i = 0; i < SLOT_COUNT; i++) {
        const slot_mapping *at = &asked->slots[i];
        os_shared *slot = &s->slots[i];
        if (!at->mapped) continue;
        if (at->mapped != slot->bytes || at->key != slot->key) {
            if (!os_shared_follow(slot, i, at->key, at->mapped)) return false;
            os_protect(slot->data, true);
            os_protect(slot->data + slot->bytes - os_page_bytes(), true);
        }
        if (i == WORKSPACE) {
            s->buffers.workspace = slot->data + at->start;
        } else {
            s->buffers.data[i] = slot->data + at->start;
            s->buffers.bytes[i] = (size_t)at->bytes;
        }
    }
    if (s->problem.residual_is_y) {
        s->buffers.data[SWB_RESIDUAL] = s->buffers.data[SWB_Y];
        s->buffers.bytes[SWB_RESIDUAL] = s->buffers.bytes[SWB_Y];
    }
    return true;
}

static swb_status run(server *s, const request *asked, swb_report *report) {
    const swb_backend *b = &s->backend;
    if (!map_buffers(s, asked)) {
        snprintf(report->message, SWB_TEXT, "the worker could not map the buffers");
        return SWB_UNSUPPORTED;
    }
    swb_status status = b->upload ? b->upload(s->plan, &s->buffers, report) : SWB_OK;
    if (!status && asked->question == ASK_RUN) status = b->run(s->plan, &s->buffers, report);
    if (!status && b->download) status = b->download(s->plan, &s->buffers, report);
    return status;
}

/* The first run only wakes the threads and warms the cache, unless it takes the whole time. */
static swb_status time_runs(server *s, double seconds, reply *answer) {
    double start = os_seconds();
    swb_status status = s->backend.run(s->plan, &s->buffers, &answer->report);
    const double first = os_seconds() - start, wanted = seconds / MAX_TIMES,
                 *own = &answer->report.seconds;
    if (first > 8 * seconds) {
        answer->times[answer->time_count++] = *own > 0 ? *own : first;
        return status;
    }
    int batch = first < SHORTEST_SAMPLE ? (int)(wanted / (first + 1e-7)) + 1 : 1;
    start = os_seconds();
    for (double before = start; !status && answer->time_count < MAX_TIMES;) {
        for (int i = 0; i < batch && !status; i++)
            status = s->backend.run(s->plan, &s->buffers, &answer->report);
        double after = os_seconds();
        answer->times[answer->time_count++] = *own > 0 ? *own : (after - before) / batch;
        before = after;
        if (after - start > seconds) break;
    }
    return status;
}

static swb_status remember(const server *s, swb_report *report) {
    if (s->backend.remember) return s->backend.remember(s->plan, report);
    snprintf(report->message, SWB_TEXT, "this backend keeps no record");
    return SWB_UNSUPPORTED;
}

static void answer_request(server *s, const request *asked, reply *answer) {
    answer->copies_allocations = s->backend.download != NULL;
    switch (asked->question) {
    case ASK_SOLVERS:
    case ASK_DEVICES: list_names(s, asked, answer); break;
    case ASK_PLAN: answer->status = plan(s, asked, &answer->report); break;
    case ASK_RUN:
    case ASK_ROUND_TRIP: answer->status = run(s, asked, &answer->report); break;
    case ASK_REMEMBER: answer->status = remember(s, &answer->report); break;
    case ASK_TIME: answer->status = time_runs(s, asked->seconds, answer); break;
    }
}

static swb_status open_backend(server *s, const swb_backend *backend, const swb_options *options,
                               const char *failure, swb_report *report) {
    if (backend)
        memcpy(&s->backend, backend,
               backend->size < sizeof *backend ? backend->size : sizeof *backend);
    if (!s->backend.plan || !s->backend.run) {
        snprintf(report->message, SWB_TEXT, "%s",
                 backend ? "the backend must set size, plan and run" : failure);
        return SWB_FAILED;
    }
    return s->backend.open ? s->backend.open(options, &s->state, report) : SWB_OK;
}

int serve(const swb_backend *backend, const swb_options *options, const char *failure) {
    static server s;
    reply answer = {.report.size = sizeof answer.report};
    answer.status = open_backend(&s, backend, options, failure, &answer.report);
    bool opened = answer.status == SWB_OK;
    request asked;
    while (os_send(OS_CHANNEL, &answer, sizeof answer) && opened) {
        if (!options->timing) os_wait_awake(OS_CHANNEL);
        if (os_receive(OS_CHANNEL, &asked, sizeof asked, 0) != OS_DONE) break;
        memset(&answer, 0, sizeof answer);
        answer.report.size = sizeof answer.report;
        answer_request(&s, &asked, &answer);
    }
    release(&s);
    return !opened;
}

/* A plan on the caller's own pointers and stream, captured in a graph. The argument is the device.
 */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <stridewise/stridewise.h>

/* A sum this long is cut into slices, so the plan has a workspace and two launches. */
enum { ROWS = 40, COLUMNS = 70, TERMS = 1024 };

static sw_error error = {.size = sizeof error};

#define MUST(call) must((int)(call), #call)
static void must(int status, const char *call) {
    if (!status) return;
    fprintf(stderr, "%s gave %d. %s\n", call, status, error.message);
    exit(1);
}

static void *allocate(size_t bytes) {
    void *address;
    MUST(cudaMalloc(&address, bytes));
    return address;
}

static sw_plan *make_plan(const char *device) {
    const sw_layout x = sw_layout_packed(SW_F32, 2, (int64_t[]){COLUMNS, TERMS}),
                    w = sw_layout_packed(SW_F32, 2, (int64_t[]){ROWS, TERMS}),
                    y = sw_layout_packed(SW_F32, 2, (int64_t[]){COLUMNS, ROWS});
    const sw_problem problem = {
        .size = sizeof problem, .op = SW_OP_MATMUL, .x = &x, .w = &w, .y = &y};
    const sw_context_options options = {.size = sizeof options, .device = device, .find_db = ""};
    sw_context *context;
    sw_plan *plan;
    MUST(sw_context_create(&options, &context, &error));
    MUST(sw_plan_create(context, &problem, NULL, &plan, &error));
    sw_context_destroy(context);
    return plan;
}

/* Gives the graph new data, and counts the outputs that it gets wrong. */
static int replay(cudaGraphExec_t graph, const sw_buffers *b, cudaStream_t stream, int turn) {
    static float x[COLUMNS * TERMS], w[ROWS * TERMS], y[COLUMNS * ROWS];
    for (int i = 0; i < COLUMNS * TERMS; i++) x[i] = (float)((i + turn) % 7 - 3);
    for (int i = 0; i < ROWS * TERMS; i++) w[i] = (float)(i % (5 + turn) - 2);
    MUST(cudaMemcpyAsync((void *)b->x, x, sizeof x, cudaMemcpyHostToDevice, stream));
    MUST(cudaMemcpyAsync((void *)b->w, w, sizeof w, cudaMemcpyHostToDevice, stream));
    MUST(cudaGraphLaunch(graph, stream));
    MUST(cudaMemcpyAsync(y, b->y, sizeof y, cudaMemcpyDeviceToHost, stream));
    MUST(cudaStreamSynchronize(stream));
    int wrong = 0;
    for (int i = 0; i < COLUMNS * ROWS; i++) {
        float sum = 0;
        for (int k = 0; k < TERMS; k++) sum += x[i / ROWS * TERMS + k] * w[i % ROWS * TERMS + k];
        wrong += y[i] != sum;
    }
    return wrong;
}

int main(int count, char **words) {
    sw_plan *plan = make_plan(count > 1 ? words[1] : "cuda");
    cudaStream_t stream;
    MUST(cudaStreamCreate(&stream));
    const sw_buffers b = {.size = sizeof b,
                          .x = allocate(sizeof(float[COLUMNS][TERMS])),
                          .w = allocate(sizeof(float[ROWS][TERMS])),
                          .y = allocate(sizeof(float[COLUMNS][ROWS])),
                          .workspace = allocate(sw_plan_workspace_size(plan)),
                          .workspace_size = sw_plan_workspace_size(plan),
                          .stream = stream};
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    MUST(sw_plan_run(plan, &b, &error));
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    const int wrong = replay(ready, &b, stream, 0) + replay(ready, &b, stream, 1);
    printf("%s in %d launches, replayed twice: %d outputs wrong\n", sw_plan_solver(plan),
           sw_plan_launches(plan), wrong);
    MUST(cudaGraphExecDestroy(ready) || cudaGraphDestroy(graph) || cudaStreamDestroy(stream));
    MUST(cudaFree((void *)b.x) || cudaFree((void *)b.w) || cudaFree(b.y) || cudaFree(b.workspace));
    sw_plan_destroy(plan);
    return wrong != 0;
}

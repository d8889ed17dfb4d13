/* One plan with packed weights, run on crops of a larger image. A crop is only a pointer and the
 * whole image's strides, so nothing is copied. */
#include <stdio.h>
#include <stdlib.h>
#include <stridewise/stridewise.h>

enum { HEIGHT = 120, WIDTH = 160, COLOURS = 3, CROP = 32, FILTERS = 8, OUT = CROP - 2 };

static float image[HEIGHT][WIDTH][COLOURS], filters[FILTERS][COLOURS][3][3];
static float result[FILTERS][OUT][OUT];

static sw_status plan_crops(sw_plan **plan, sw_error *error) {
    /* Axes are always N, C, H, W. The strides say that the colours are interleaved. */
    sw_layout x = sw_layout_channels_last(SW_F32, 4, (int64_t[]){1, COLOURS, HEIGHT, WIDTH});
    x.extent[2] = x.extent[3] = CROP;
    sw_layout w = sw_layout_packed(SW_F32, 4, (int64_t[]){FILTERS, COLOURS, 3, 3});
    sw_layout y = sw_layout_packed(SW_F32, 4, (int64_t[]){1, FILTERS, OUT, OUT});
    sw_problem problem = {.size = sizeof problem, .x = &x, .w = &w, .y = &y};
    sw_plan_options options = {.size = sizeof options, .prepacked = 1};
    return sw_plan_create(NULL, &problem, &options, plan, error);
}

static sw_status run_crops(const sw_plan *plan, sw_error *error) {
    void *packed = malloc(sw_plan_packed_size(plan));
    sw_buffers buffers = {.size = sizeof buffers, .y = result, .packed_weights = packed};
    buffers.workspace_size = sw_plan_workspace_size(plan);
    buffers.workspace = malloc(buffers.workspace_size);
    sw_status status = sw_plan_pack(plan, filters, packed, sw_plan_packed_size(plan), error);
    for (int corner = 0; !status && corner + CROP <= HEIGHT; corner += 40) {
        buffers.x = image[corner][corner];
        status = sw_plan_run(plan, &buffers, error);
        if (!status) printf("crop at %d,%d: %.0f\n", corner, corner, result[0][0][0]);
    }
    free(buffers.workspace);
    free(packed);
    return status;
}

int main(void) {
    for (int row = 0; row < HEIGHT; row++)
        for (int column = 0; column < WIDTH; column++)
            image[row][column][0] = (float)(row + column);
    for (int tap = 0; tap < 9; tap++) filters[0][0][tap / 3][tap % 3] = 1;

    sw_error error = {.size = sizeof error};
    sw_plan *plan = NULL;
    sw_status status = plan_crops(&plan, &error);
    if (!status) status = run_crops(plan, &error);
    if (status) fprintf(stderr, "%s\n", error.message);
    sw_plan_destroy(plan);
    return status != SW_OK;
}

/* A 3x3 box filter on a 4x4 image, in one call. */
#include <stdio.h>
#include <stridewise/stridewise.h>

int main(void) {
    float image[16], filter[9], result[16];
    for (int i = 0; i < 16; i++) image[i] = (float)i;
    for (int i = 0; i < 9; i++) filter[i] = 1;
    sw_layout x = sw_layout_packed(SW_F32, 4, (int64_t[]){1, 1, 4, 4});
    sw_layout w = sw_layout_packed(SW_F32, 4, (int64_t[]){1, 1, 3, 3});
    sw_problem problem = {.size = sizeof problem, .x = &x, .w = &w, .y = &x};
    for (int axis = 0; axis < 2; axis++) problem.pad_before[axis] = problem.pad_after[axis] = 1;
    sw_buffers buffers = {.size = sizeof buffers, .x = image, .w = filter, .y = result};
    sw_error error = {.size = sizeof error};
    sw_status status = sw_compute(&problem, &buffers, &error);
    if (status) fprintf(stderr, "%s\n", error.message);
    else printf("%.0f %.0f %.0f %.0f\n", result[0], result[1], result[2], result[3]);
    return status != SW_OK;
}

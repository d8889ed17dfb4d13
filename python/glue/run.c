#include "glue.h"

sw_status swg_run(size_t count, swg_function *const *functions, const void *const *steps,
                  const sw_buffers *const *buffers, sw_error *error) {
    sw_status status = SW_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = functions[i] ? functions[i](steps[i], buffers[i], error)
                              : sw_plan_run(steps[i], buffers[i], error);
    return status;
}

/* What a GPU module gives the library. The two come from one build. */
#ifndef SW_GPU_DEVICE_H
#define SW_GPU_DEVICE_H

#include <stridewise/stridewise.h>

#include "gpu/launch.h"

typedef struct {
    int64_t span;      /* the most bytes of one operand that a launch can address */
    double most_steps; /* threads times terms at a stretch, since a watchdog resets a busy GPU */
    uint32_t threads, shared_bytes; /* of a workgroup */
    uint32_t busy_threads;          /* how many it takes to fill the device */
    bool few_bindings;              /* a launch has x, w, y and only one more operand */
    bool software;                  /* a CPU, on which a load costs many products */
    bool pipelined;                 /* it has SW_PIPELINED, and SW_TILES only for what that lacks */
} sw_gpu_limits;

typedef struct sw_device sw_device;
typedef struct sw_program sw_program;

typedef struct {
    const sw_launch *launches;
    int count;
    const char *source[SW_SOURCES];
    const void *stream;
    double *seconds; /* may be NULL */
} sw_gpu_run;

/* Any thread may make any of the calls. A module's own struct begins with this one. */
struct sw_device {
    char description[256];
    char key[64]; /* tells one kind of device from another in the find-db */
    sw_gpu_limits limits;
    bool
        unproven; /* its kernels have yet to pass on hardware, so each choice of one is tried out */
    void (*close)(sw_device *device);
    sw_status (*load)(sw_device *device, const sw_launch *launches, int count, sw_program **program,
                      sw_error *error);
    void (*unload)(sw_device *device, sw_program *program);
    sw_status (*run)(sw_device *device, const sw_program *program, const sw_gpu_run *run,
                     sw_error *error);
    /* Takes over `native`, if that is not NULL. */
    sw_status (*allocate)(sw_device *device, const void *native, size_t bytes, void **address,
                          sw_error *error);
    void (*release)(sw_device *device, void *address);
    sw_status (*copy)(sw_device *device, void *to, const void *from, size_t bytes, bool upload,
                      sw_error *error);
    int references; /* the library's */
};

/* `index` is -1 for the module's own choice. */
typedef sw_status sw_open_function(int index, const void *native, sw_device **device,
                                   sw_error *error);

typedef struct {
    char version[32];
    size_t device_size, launch_size;
    sw_open_function *open;
} sw_module;

#define SW_MODULE(open)                                                                            \
    { SW_VERSION, sizeof(sw_device), sizeof(sw_launch), open }

#endif

/* The program's ggml, and the user's settings. */
#ifndef PLUGIN_HOST_H
#define PLUGIN_HOST_H

#include <ggml-backend-impl.h>
#include <ggml-impl.h>
#include <stridewise/stridewise.h>

#include "loops.h"

typedef struct ggml_tensor tensor;

enum { NO_TYPE = -1 };

/* Set once, as the plug-in is loaded. */
extern struct host {
    ggml_backend_dev_t cpu;
    int type[GGML_TYPE_COUNT]; /* our sw_type for each of ggml's, or NO_TYPE */
    const char *isa;
    const loops *loops;
    int default_threads;
    bool take_all, was_asked; /* the second: to load, whatever came of it */
    size_t cache_bytes;
} host;

/* Tells the user why the plug-in is not loaded. Returns false. */
__attribute__((format(printf, 1, 2))) bool refuse(const char *format, ...);

/* False, after a message, if the plug-in cannot work in this program. */
bool meet_host(void);

typedef void any_function(void);

/* One of the CPU backend's optional functions, or NULL. */
any_function *cpu_function(const char *name);

bool cpu_has_feature(const char *name);

#endif

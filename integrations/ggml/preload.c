/* Some programs never read GGML_BACKEND_PATH. Named in LD_PRELOAD, the plug-in registers itself. */
#include "device.h"
#include "report.h"

/* NULL in a program that has no ggml, or has it linked statically. */
#pragma weak ggml_backend_register

__attribute__((constructor)) static void register_if_preloaded(void) {
    const char *preloaded = getenv("LD_PRELOAD");
    if (!preloaded || !strstr(preloaded, "ggml-stridewise")) return;
    /* The launcher has checked its program, so one without ggml is merely that program's child. */
    if (!ggml_backend_register && getenv("STRIDEWISE_GGML_LAUNCHED")) return;
    if (!ggml_backend_register)
        refuse("this program has no shared ggml library. Build it with -DBUILD_SHARED_LIBS=ON");
    else if (!ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU) && getenv("GGML_BACKEND_PATH"))
        report_waiting(); /* a build with GGML_BACKEND_DL, which has yet to load its backends */
    else if (ggml_backend_score()) ggml_backend_register(ggml_backend_init());
}

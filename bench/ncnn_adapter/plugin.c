/* ncnn as a backend. Its makers publish it as a Python wheel, so this hands each call on to
 * ncnn_backend.py in an embedded interpreter. */
#include <Python.h>
#include <dlfcn.h>

#include "adapter.h"

static PyObject *module;
static const swb_problem *problem;

static swb_status answer(PyObject *result, swb_report *report) {
    if (!result) {
        PyErr_Print();
        return ANSWER(report, SWB_FAILED, "Python raised an error");
    }
    if (PyUnicode_Check(result))
        snprintf(report->message, SWB_TEXT, "%s", PyUnicode_AsUTF8(result));
    Py_DECREF(result);
    return SWB_OK;
}

static swb_status open_ncnn(const swb_options *options, void **state, swb_report *report) {
    (void)options;
    (void)state;
    /* The wheel's modules look for the interpreter among the global symbols. */
    if (!dlopen(PYTHON_LIBRARY, RTLD_NOW | RTLD_GLOBAL))
        return ANSWER(report, SWB_FAILED, "%s", dlerror());
    setenv("PYTHONPATH", PYTHON_FOLDERS, 1);
    setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    Py_InitializeEx(0);
    module = PyImport_ImportModule("ncnn_backend");
    return answer(module ? PyObject_CallMethod(module, "describe", NULL) : NULL, report);
}

static const char *list_route(void *state, swb_op op, int index) {
    static const char *const routes[] = {"usual", "winograd23", "winograd43", "winograd63",
                                         "gemm",  "packed",     "as-2d",      NULL};
    (void)state;
    return op == SWB_CONV ? routes[index] : NULL;
}

static PyObject *tuple_of(const int64_t *values, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; i < count; i++) PyTuple_SetItem(tuple, i, PyLong_FromLongLong(values[i]));
    return tuple;
}

static swb_status plan(void *state, const swb_problem *p, const char *route, void **result,
                       swb_report *report) {
    (void)state;
    (void)result;
    int rank = p->operand[SWB_X].rank;
    if (p->op != SWB_CONV || !route || p->activation || p->operand[SWB_BIAS].rank ||
        p->operand[SWB_RESIDUAL].rank)
        return DECLINE(report, "this adapter takes plain convolution, by a named route");
    for (const swb_tensor *t = p->operand; t <= p->operand + SWB_Y; t++)
        for (int64_t a = rank - 1, step = 4; a >= 0; step *= t->extent[a--])
            if (t->type != SWB_F32 || !t->extent[a] || (t->extent[a] > 1 && t->stride[a] != step))
                return DECLINE(report, "ncnn takes packed f32 only");
    problem = p;
    report->transform = 1;
    swb_status status = answer(
        PyObject_CallMethod(module, "plan", "siLNNNNNNN", route, p->threads, (long long)p->groups,
                            tuple_of(p->operand[SWB_X].extent, rank),
                            tuple_of(p->operand[SWB_W].extent, rank),
                            tuple_of(p->operand[SWB_Y].extent, rank), tuple_of(p->stride, rank - 2),
                            tuple_of(p->dilation, rank - 2), tuple_of(p->pad_before, rank - 2),
                            tuple_of(p->pad_after, rank - 2)),
        report);
    return status == SWB_OK && report->message[0] ? SWB_UNSUPPORTED : status;
}

static PyObject *view_of(const swb_buffers *b, swb_operand o) {
    return PyMemoryView_FromMemory(origin_of(problem, b, o),
                                   (Py_ssize_t)b->bytes[o] - problem->operand[o].offset,
                                   PyBUF_WRITE);
}

static swb_status upload(void *planned, const swb_buffers *b, swb_report *report) {
    (void)planned;
    return answer(PyObject_CallMethod(module, "upload", "NN", view_of(b, SWB_X), view_of(b, SWB_W)),
                  report);
}

static swb_status run(void *planned, const swb_buffers *b, swb_report *report) {
    (void)planned;
    (void)b;
    return answer(PyObject_CallMethod(module, "run", NULL), report);
}

static swb_status download(void *planned, const swb_buffers *b, swb_report *report) {
    (void)planned;
    return answer(PyObject_CallMethod(module, "download", "N", view_of(b, SWB_Y)), report);
}

const swb_backend *swb_backend_v1(void) {
    static const swb_backend backend = {.size = sizeof backend,
                                        .open = open_ncnn,
                                        .solver = list_route,
                                        .plan = plan,
                                        .upload = upload,
                                        .run = run,
                                        .download = download};
    return &backend;
}

/* A portable kernel is one file of gpu/kernels, which includes this and is compiled three ways:
 *
 *     SW_HOST_CODE       as C: its support test, grid, cost and solvers
 *     SW_DEVICE_CODE     as GLSL and as CUDA, after gpu/prelude/common.glsl: its run()
 *     SW_CUDA_INSTANCES  as C++: the sizes and types that nvcc compiles it for. Vulkan's drivers
 *                        specialize it at run time.
 *
 * The files of vulkan/kernels have the first two sections.
 *
 * CONFIG(index, NAME) declares one of its sizes. On the device that is a constant, and on the host
 * an index into `config`. VALUE(NAME) is its value on both. THREADS is index 0. */
#define SW_HOST_CODE 0
#define SW_DEVICE_CODE 1
#define SW_CUDA_INSTANCES 2

#ifndef SW_SECTION
#define SW_SECTION SW_HOST_CODE
#include <math.h>

#include "gpu/kernel.h"

#define CONFIG(index, name) enum { name = (index) };
#define VALUE(name) config[name]
CONFIG(0, THREADS)
#endif

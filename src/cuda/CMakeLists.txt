# One source makes two modules: cuda with nvcc, and cuda-host with the C++ compiler.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cu)
set(sources module.c launch.c)

add_library(cuda_host_runtime SHARED host/block.c host/fiber.c host/runtime.c)
target_include_directories(cuda_host_runtime PUBLIC host ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(cuda_host_runtime PRIVATE _DEFAULT_SOURCE)
add_gpu_module(cuda-host ${sources})
add_host_kernels(stridewise-cuda-host ${kernels})

if(TARGET cuda_runtime)
    add_gpu_module(cuda ${sources})
    add_device_kernels(stridewise-cuda ${kernels})
else()
    message(STATUS "No CUDA module: it needs nvcc")
endif()

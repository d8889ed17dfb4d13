# One source makes two modules: cuda with nvcc, and cuda-host with the C++ compiler.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cu)
set(sources module.c launch.c)

add_library(cuda_host_runtime SHARED host/block.c host/fiber.c host/runtime.c)
target_include_directories(cuda_host_runtime PUBLIC host ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(cuda_host_runtime PRIVATE _DEFAULT_SOURCE)
set_target_properties(cuda_host_runtime PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_library(cuda_host_kernels OBJECT variants.c)
add_host_kernels(cuda_host_kernels ${kernels})
add_gpu_module(cuda-host ${sources})
target_link_libraries(stridewise-cuda-host PRIVATE cuda_host_kernels cuda_host_runtime)

if(TARGET cuda_runtime)
    add_gpu_module(cuda ${sources} variants.c)
    add_device_kernels(stridewise-cuda ${kernels})
else()
    message(STATUS "No CUDA module: it needs nvcc")
endif()

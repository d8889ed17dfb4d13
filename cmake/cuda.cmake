# Finds a C++ compiler and the CUDA toolkit, and compiles .cu files with either.
include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
    message(STATUS "No CUDA modules: they need a C++ compiler")
    return()
endif()
enable_language(CXX)
set(SW_CUDA ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

function(add_host_kernels target)
    set(options -x c++ -fno-exceptions -Wno-sign-conversion)
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
        list(APPEND options -mavx2 -mfma)
    endif()
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "${options}")
    target_sources(${target} PRIVATE ${ARGN})
    target_link_libraries(${target} PRIVATE cuda_host_runtime)
endfunction()

find_program(SW_NVCC nvcc PATHS ENV CUDA_PATH /usr/local/cuda ${SW_PEERS}/nvcc/nvidia/cu13 PATH_SUFFIXES bin)
if(NOT SW_NVCC OR SW_SANITIZE OR CMAKE_CROSSCOMPILING)
    return()
endif()
get_filename_component(toolkit ${SW_NVCC} REALPATH)
get_filename_component(toolkit ${toolkit}/../.. ABSOLUTE)
find_path(SW_CUDA_HEADERS cuda_runtime_api.h HINTS ${toolkit}/include)
find_library(SW_CUDART cudart_static HINTS ${toolkit}/lib64 ${toolkit}/lib)
find_path(SW_CUDNN_HEADERS cudnn.h HINTS ${toolkit}/include)
find_library(SW_CUDNN cudnn HINTS ${toolkit}/lib64 ${toolkit}/lib)
if(NOT SW_CUDA_HEADERS OR NOT SW_CUDART)
    return()
endif()

# Machine code for sm_80 also runs on sm_86 and sm_89. nvcc has sm_120 from CUDA 12.8 on.
execute_process(COMMAND ${SW_NVCC} --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
set(machines sm_80,sm_90)
if(known MATCHES "sm_120")
    string(APPEND machines ,sm_120)
endif()
set(SW_NVCC_OPTIONS -std=c++17 -O2 -fmad=false -Xcompiler=-fPIC,-fvisibility=hidden
    -gencode=arch=compute_80,code=[${machines},compute_80] -Xfatbin=-compress-all -Xptxas=-warn-spills,-warn-lmem-usage
    -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include)

# An nvcc may be too old for our architectures, or refuse the host's compiler. One of our own files
# finds that out now, when the module can still be left out.
file(TIMESTAMP ${SW_NVCC} installed)
if(NOT SW_NVCC_WORKS STREQUAL "${SW_NVCC} ${installed}")
    set(name plain)
    configure_file(${PROJECT_SOURCE_DIR}/src/cuda/portable.cu.in nvcc-probe.cu @ONLY)
    execute_process(COMMAND ${SW_NVCC} ${SW_NVCC_OPTIONS} -c ${PROJECT_BINARY_DIR}/nvcc-probe.cu
        -o ${PROJECT_BINARY_DIR}/nvcc-probe.o RESULT_VARIABLE failed OUTPUT_VARIABLE words ERROR_VARIABLE words)
    if(failed)
        string(REGEX MATCH "[^\n]*(rror|atal)[^\n]*" reason "${words}\nerror: ${failed}")
        message(NOTICE "Going on without the CUDA module, which ${SW_NVCC} cannot build: ${reason}")
        return()
    endif()
    set(SW_NVCC_WORKS "${SW_NVCC} ${installed}" CACHE INTERNAL "")
endif()

# Linked statically and hidden, so that the driver is all that a machine needs.
find_package(Threads REQUIRED)
add_library(cuda_runtime INTERFACE)
target_include_directories(cuda_runtime SYSTEM INTERFACE ${SW_CUDA_HEADERS})
target_link_libraries(cuda_runtime INTERFACE ${SW_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt m
    $<IF:$<BOOL:${SKBUILD}>,:libstdc++.a,stdc++>)
target_link_options(cuda_runtime INTERFACE LINKER:--exclude-libs,ALL)

function(add_device_kernels target)
    set(options ${SW_NVCC_OPTIONS})
    if(SW_WERROR)
        list(APPEND options -Werror=all-warnings)
    endif()
    set(source_folder ${PROJECT_SOURCE_DIR}/src)
    file(GLOB headers CONFIGURE_DEPENDS ${source_folder}/cuda/prelude/* ${source_folder}/cuda/*.h
        ${source_folder}/gpu/prelude/* ${source_folder}/gpu/kernels/* ${source_folder}/gpu/*.h
        ${source_folder}/solver/*.h ${source_folder}/core/*.h)
    foreach(source ${ARGN})
        get_filename_component(name ${source} NAME_WE)
        set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}-${name}.o)
        add_custom_command(OUTPUT ${object} DEPENDS ${source} ${headers} COMMENT "" VERBATIM
            COMMAND ${SW_NVCC} ${options} -c ${source} -o ${object})
        target_sources(${target} PRIVATE ${object})
    endforeach()
    target_link_libraries(${target} PRIVATE cuda_runtime)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.c cpu/*.c gpu/*.c plan/*.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_source_files_properties(cpu/isa/avx2.c cpu/isa/avx2_blocks.c
        PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
    set_source_files_properties(cpu/isa/avx512.c PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma")
    set_source_files_properties(cpu/isa/avx512_blocks.c
        PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mavx512vnni;-mfma")
else()
    list(FILTER sources EXCLUDE REGEX "isa/avx")
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
    set_source_files_properties(cpu/isa/neon_blocks.c
        PROPERTIES COMPILE_OPTIONS "-march=armv8.2-a+dotprod")
else()
    list(FILTER sources EXCLUDE REGEX "isa/neon")
endif()

add_library(stridewise_base OBJECT core/os.c core/status.c)
list(FILTER sources EXCLUDE REGEX "core/(os|status).c$")
target_include_directories(stridewise_base PUBLIC ../include .)
target_compile_definitions(stridewise_base PRIVATE _GNU_SOURCE)

add_library(stridewise_objects OBJECT ${sources})
target_include_directories(stridewise_objects PUBLIC ../include PRIVATE .)
target_link_libraries(stridewise_objects PRIVATE OpenMP::OpenMP_C)

add_library(stridewise_static STATIC $<TARGET_OBJECTS:stridewise_objects> $<TARGET_OBJECTS:stridewise_base>)
add_library(stridewise_shared SHARED $<TARGET_OBJECTS:stridewise_objects> $<TARGET_OBJECTS:stridewise_base>)
foreach(library stridewise_static stridewise_shared)
    target_include_directories(${library} PUBLIC ../include)
    target_link_libraries(${library} PRIVATE OpenMP::OpenMP_C m ${CMAKE_DL_LIBS})
    set_target_properties(${library} PROPERTIES OUTPUT_NAME stridewise
        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
set_target_properties(stridewise_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

function(add_gpu_module name)
    find_package(Threads REQUIRED)
    add_library(stridewise-${name} MODULE ${ARGN})
    target_link_libraries(stridewise-${name} PRIVATE stridewise_base Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(stridewise-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

if(SW_GPU)
    add_subdirectory(vulkan)
endif()
if(SW_CUDA)
    add_subdirectory(cuda)
endif()

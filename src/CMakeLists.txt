file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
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

set_source_files_properties(core/os.c PROPERTIES COMPILE_DEFINITIONS _POSIX_C_SOURCE=200809L)

add_library(stridewise_objects OBJECT ${sources})
target_include_directories(stridewise_objects PUBLIC ../include PRIVATE .)
target_link_libraries(stridewise_objects PRIVATE OpenMP::OpenMP_C)

add_library(stridewise_static STATIC $<TARGET_OBJECTS:stridewise_objects>)
add_library(stridewise_shared SHARED $<TARGET_OBJECTS:stridewise_objects>)
foreach(library stridewise_static stridewise_shared)
    target_include_directories(${library} PUBLIC ../include)
    target_link_libraries(${library} PRIVATE OpenMP::OpenMP_C m)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME stridewise
        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
set_target_properties(stridewise_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

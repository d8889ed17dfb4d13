file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.c solver/*.c reductions/*.c cpu/*.c plan/*.c context/*.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_source_files_properties(cpu/isa/avx2.c cpu/isa/avx2_blocks.c cpu/isa/avx2_words.c
        PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
    set_source_files_properties(cpu/isa/avx_vnni_blocks.c cpu/isa/avx_vnni_words.c
        PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c;-mavxvnni")
    set_source_files_properties(cpu/isa/avx512.c cpu/isa/avx512_words.c
        PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma")
    set_source_files_properties(cpu/isa/avx512_bf16_words.c
        PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mavx512bf16;-mfma")
    set_source_files_properties(cpu/isa/avx512_blocks.c cpu/isa/avx512_vnni_words.c
        PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mavx512vnni;-mfma")
else()
    list(FILTER sources EXCLUDE REGEX "isa/avx")
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
    set_source_files_properties(cpu/isa/neon_blocks.c cpu/isa/neon_dotprod_words.c
        PROPERTIES COMPILE_OPTIONS "-march=armv8.2-a+dotprod")
    set_source_files_properties(cpu/isa/neon_i8mm_blocks.c
        PROPERTIES COMPILE_OPTIONS "-march=armv8.2-a+dotprod+i8mm")
else()
    list(FILTER sources EXCLUDE REGEX "isa/neon")
endif()

list(FILTER sources EXCLUDE REGEX "${SW_OTHER_SYSTEM}.c$")
set(base ${sources})
# What the library and the GPU modules each have a copy of.
list(FILTER base INCLUDE REGEX "/src/(core|solver|reductions)/[a-z_]*.c$")
list(REMOVE_ITEM sources ${base})
add_library(stridewise_base OBJECT ${base})
target_include_directories(stridewise_base PUBLIC ../include .)
target_compile_definitions(stridewise_base PRIVATE _GNU_SOURCE)

add_library(stridewise_objects OBJECT ${sources})
target_include_directories(stridewise_objects PUBLIC ../include PRIVATE .)
target_link_libraries(stridewise_objects PRIVATE OpenMP::OpenMP_C)

add_library(stridewise_static STATIC $<TARGET_OBJECTS:stridewise_objects> $<TARGET_OBJECTS:stridewise_base>)
add_library(stridewise_shared SHARED $<TARGET_OBJECTS:stridewise_objects> $<TARGET_OBJECTS:stridewise_base>)
foreach(library stridewise_static stridewise_shared)
    target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    # By name once installed, since a project in C++ alone has no OpenMP::OpenMP_C.
    target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:OpenMP::OpenMP_C>
        "$<INSTALL_INTERFACE:${OpenMP_C_LIB_NAMES}>" m ${CMAKE_DL_LIBS})
    set_target_properties(${library} PROPERTIES OUTPUT_NAME stridewise
        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
set_target_properties(stridewise_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

set(symbols ${CMAKE_CURRENT_SOURCE_DIR}/stridewise.map)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${symbols})
if(WIN32)
    file(STRINGS ${symbols} names REGEX "^ *sw_")
    string(REGEX MATCHALL "sw_[a-z0-9_]+" names "${names}")
    list(JOIN names "\n" names)
    file(CONFIGURE OUTPUT stridewise.def CONTENT "EXPORTS\n${names}\n")
    target_sources(stridewise_shared PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/stridewise.def)
else()
    target_link_options(stridewise_shared PRIVATE LINKER:--version-script=${symbols})
    set_target_properties(stridewise_shared PROPERTIES LINK_DEPENDS ${symbols})
endif()

add_library(stridewise::static ALIAS stridewise_static)
if(BUILD_SHARED_LIBS)
    add_library(stridewise::stridewise ALIAS stridewise_shared)
else()
    add_library(stridewise::stridewise ALIAS stridewise_static)
endif()

if(SW_GPU)
    file(GLOB SW_PORTABLE_KERNELS CONFIGURE_DEPENDS gpu/kernels/*.c)
    file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.c)
    add_library(stridewise_gpu STATIC ${gpu_sources} ${SW_PORTABLE_KERNELS} $<TARGET_OBJECTS:stridewise_base>)
    target_include_directories(stridewise_gpu PUBLIC ../include .)
    target_link_libraries(stridewise_gpu PUBLIC m ${CMAKE_DL_LIBS})
endif()

function(add_gpu_module name)
    find_package(Threads REQUIRED)
    add_library(stridewise-${name} MODULE ${ARGN})
    target_link_libraries(stridewise-${name} PRIVATE stridewise_gpu Threads::Threads)
    # Its copies of public functions must not stand in for the library's.
    target_link_options(stridewise-${name} PRIVATE LINKER:--exclude-libs,ALL)
    set_target_properties(stridewise-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

if(SW_GPU)
    add_subdirectory(vulkan)
endif()
if(SW_CUDA)
    add_subdirectory(cuda)
endif()

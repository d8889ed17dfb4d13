add_backend_module(faulty faulty/faulty.c faulty/kernel.c)
target_link_libraries(faulty PRIVATE oracle)
target_compile_options(faulty PRIVATE -O3)
if(WIN32)
    return()
endif()

find_library(CMOCKA cmocka REQUIRED)
find_package(Threads REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB sources CONFIGURE_DEPENDS ../src/cpu/isa/avx512*.c ../src/cpu/isa/avx_vnni*.c)
add_library(emulated_avx512 OBJECT ${sources})
target_include_directories(emulated_avx512 PRIVATE ../include ../src)
target_include_directories(emulated_avx512 SYSTEM PRIVATE kernels/simde)
target_compile_definitions(emulated_avx512 PRIVATE SW_SMALL_KERNELS)
foreach(table kernels_avx512 blocks_vnni blocks_avx_vnni words_avx512_f32 words_avx512_bf16 words_avx512_slow_bf16
        words_avx512_int16 words_avx512_int8 words_avx_vnni_int16 words_avx_vnni_int8)
    target_compile_definitions(emulated_avx512 PRIVATE sw_${table}=sw_${table}_emulated)
endforeach()
target_compile_options(emulated_avx512 PRIVATE -Wno-psabi)

file(GLOB sources CONFIGURE_DEPENDS kernels/test_*.c library/test_*.c verify/test_*.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    if(source MATCHES "/(kernels|library)/test_[a-z_]*.c$")
        if(CMAKE_MATCH_1 STREQUAL kernels)
            target_sources(${name} PRIVATE kernels/tables.c $<TARGET_OBJECTS:emulated_avx512>)
        else()
            target_sources(${name} PRIVATE library/fixture.c)
        endif()
        target_include_directories(${name} PRIVATE ../src)
        target_link_libraries(${name} PRIVATE stridewise_static oracle m ${CMOCKA})
    else()
        target_link_libraries(${name} PRIVATE adapters ${CMOCKA})
    endif()
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name}
        PROPERTIES ENVIRONMENT "STRIDEWISE_FIND_DB=${name}.db;SW_PEERS=${SW_PEERS}")
endforeach()

target_link_libraries(test_threads PRIVATE Threads::Threads)
set_property(TEST test_trying_out APPEND PROPERTY ENVIRONMENT STRIDEWISE_MODULES=${PROJECT_BINARY_DIR})

add_executable(test_allocation allocation/test_allocation.c allocation/allocator.c library/fixture.c)
target_compile_definitions(test_allocation PRIVATE _GNU_SOURCE)
target_link_libraries(test_allocation PRIVATE stridewise_shared ${CMOCKA})
add_test(NAME test_allocation COMMAND test_allocation)
# LeakSanitizer excuses one of its own allocations by its stack, which must be read through our malloc.
set_tests_properties(test_allocation PROPERTIES ENVIRONMENT
    "STRIDEWISE_FIND_DB=;XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR};ASAN_OPTIONS=fast_unwind_on_malloc=0")

if(TARGET ggml-stridewise AND EXISTS ${SW_PEERS}/ggml.installed)
    add_executable(test_plugin ggml/test_plugin.c)
    target_compile_definitions(test_plugin PRIVATE _POSIX_C_SOURCE=200809L)
    target_link_directories(test_plugin PRIVATE ${SW_PEERS}/ggml)
    target_link_libraries(test_plugin PRIVATE ggml_headers ggml ggml-cpu ggml-base m ${CMOCKA})
    add_test(NAME test_plugin COMMAND test_plugin $<TARGET_FILE:ggml-stridewise> test_plugin.log)

    add_backend_module(ggml-mock ggml/mock_device.c)
    target_link_directories(ggml-mock PRIVATE ${SW_PEERS}/ggml)
    target_link_libraries(ggml-mock PRIVATE ggml_headers ggml-cpu ggml-base m)
    add_library(old_ggml MODULE ggml/old_ggml.c)
    set_target_properties(old_ggml PROPERTIES OUTPUT_NAME ggml LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/old-ggml)
    target_link_libraries(old_ggml PRIVATE -Wl,--no-as-needed ${SW_PEERS}/ggml/libggml.so)
endif()

add_subdirectory(vulkan)
add_subdirectory(fuzz)

file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
foreach(script ${scripts})
    get_filename_component(name ${script} NAME_WE)
    add_test(NAME cli_${name} COMMAND Python3::Interpreter -B -m unittest ${name}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
    set_tests_properties(cli_${name} PROPERTIES
        ENVIRONMENT "SW_BUILD=${PROJECT_BINARY_DIR};SW_PEERS=${SW_PEERS};SW_SANITIZE=${SW_SANITIZE}")
endforeach()

if(EXISTS ${SW_PEERS}/torch.installed)
    file(GLOB scripts CONFIGURE_DEPENDS python/test_*.py)
    foreach(script ${scripts})
        get_filename_component(name ${script} NAME_WE)
        add_test(NAME python_${name} COMMAND ${SW_PEERS}/venv/bin/python -m pytest -q -p no:cacheprovider ${script})
        set_tests_properties(python_${name} PROPERTIES
            ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PYTHONDONTWRITEBYTECODE=1;STRIDEWISE_FIND_DB=")
    endforeach()
endif()

# The longest start first, so that no core idles at the end.
set_tests_properties(cli_test_cuda cli_test_faults cli_test_vulkan cli_test_vulkan_features cli_test_kernels PROPERTIES COST 100)

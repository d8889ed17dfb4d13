# Builds the plug-in against the ggml source in or under SW_GGML_SOURCE. It links to no ggml: the
# program that loads it supplies the symbols.
get_filename_component(checkout ${SW_GGML_SOURCE} ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR})
foreach(folder ${checkout} ${checkout}/ggml)
    if(EXISTS ${folder}/src/ggml-backend-impl.h)
        set(ggml ${folder})
    endif()
endforeach()
if(NOT ggml)
    message(FATAL_ERROR "There is no ggml source in ${checkout}: ggml/src/ggml-backend-impl.h is missing")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ggml}/CMakeLists.txt ${ggml}/include/ggml.h)

file(STRINGS ${ggml}/CMakeLists.txt version REGEX "^set\\(GGML_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
if(NOT version OR version VERSION_LESS 0.9.3)
    message(FATAL_ERROR "The ggml in ${ggml} is too old: the plug-in needs v0.9.3 or later")
endif()

# Source that is merely unpacked inside some repository does not have that repository's commit.
execute_process(COMMAND git ls-files --error-unmatch include/ggml.h
    WORKING_DIRECTORY ${ggml} RESULT_VARIABLE untracked OUTPUT_QUIET ERROR_QUIET)
if(NOT untracked)
    execute_process(COMMAND git rev-parse HEAD WORKING_DIRECTORY ${ggml}
        OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()

add_library(ggml_headers INTERFACE)
target_include_directories(ggml_headers SYSTEM INTERFACE ${ggml}/include ${ggml}/src)
target_compile_definitions(ggml_headers INTERFACE HOST_VERSION="${version}" HOST_COMMIT="${commit}")
# Make goes by dates, which say nothing about a source that was unpacked over another.
file(GLOB headers ${ggml}/include/*.h ${ggml}/src/*.h)
foreach(file ${headers})
    file(MD5 ${file} sum)
    string(MD5 headers_sum "${headers_sum}${sum}")
endforeach()
target_compile_definitions(ggml_headers INTERFACE HOST_HEADERS_SUM=${headers_sum})
file(READ ${ggml}/include/ggml.h header)
foreach(name GGML_OP_COL2IM_1D GGML_TENSOR_FLAG_COMPUTE GGML_HINT_NONE)
    if(header MATCHES ${name})
        target_compile_definitions(ggml_headers INTERFACE HAS_${name})
    endif()
endforeach()

find_package(Threads REQUIRED)
find_path(XXHASH_HEADERS xxhash.h)
if(NOT XXHASH_HEADERS)
    message(FATAL_ERROR "The ggml plug-in needs xxhash.h; run scripts/deps.sh plugin")
endif()
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(ggml-stridewise MODULE ${sources})
target_compile_definitions(ggml-stridewise PRIVATE _POSIX_C_SOURCE=200809L)
target_include_directories(ggml-stridewise SYSTEM PRIVATE ${XXHASH_HEADERS})
target_link_libraries(ggml-stridewise PRIVATE ggml_headers stridewise_static Threads::Threads)
set_source_files_properties(loops.c PROPERTIES
    COMPILE_OPTIONS "-O3;-fopenmp-simd;-ffp-contract=fast;-fno-trapping-math")
set_target_properties(ggml-stridewise PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

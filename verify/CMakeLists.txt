# Neither target can see src/ or link the library: that keeps the oracle independent.
add_library(oracle STATIC oracle/oracle.c oracle/activations.c oracle/blocks.c oracle/codebooks.c)
target_include_directories(oracle PUBLIC . ../include)
target_compile_options(oracle PRIVATE -O3)
target_link_libraries(oracle PUBLIC m)

find_package(Threads REQUIRED)
# A wheel takes the static library where there is one, so that it runs without the package.
if(SKBUILD)
    find_library(JANSSON libjansson.a)
endif()
find_library(JANSSON jansson)
if(NOT JANSSON)
    message(FATAL_ERROR "The stridewise tool needs Jansson. Install libjansson-dev (Debian, Ubuntu), "
        "jansson-devel (Fedora) or jansson (conda-forge), and build again.")
endif()
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/oracle/[a-z]*.c$|${SW_OTHER_SYSTEM}[a-z_]*.c$")
add_library(verifier STATIC ${sources})
target_compile_definitions(verifier PUBLIC _GNU_SOURCE)
set_source_files_properties(judge/snapshot.c judge/trial.c PROPERTIES COMPILE_OPTIONS -O3)
target_link_libraries(verifier PUBLIC oracle ${JANSSON} Threads::Threads ${CMAKE_DL_LIBS})

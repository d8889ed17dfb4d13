# The Python package finds all that is compiled in its folder `native`, side by side as in a build.
add_backend_module(stridewise-python verifier.c)
target_link_libraries(stridewise-python PRIVATE verifier)

file(GLOB glue CONFIGURE_DEPENDS glue/*.c)
add_library(stridewise-glue MODULE ${glue})
target_link_libraries(stridewise-glue PRIVATE stridewise_shared OpenMP::OpenMP_C m)
target_compile_options(stridewise-glue PRIVATE -O3 -fno-trapping-math -fno-math-errno)
set_target_properties(stridewise-glue PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(parts stridewise stridewise_shared stridewise-python stridewise-glue)
foreach(module stridewise-vulkan stridewise-cuda)
    if(TARGET ${module})
        list(APPEND parts ${module})
    endif()
endforeach()
add_custom_target(python-package DEPENDS ${parts})

if(NOT SKBUILD)
    # Links make the package importable from the build, with PYTHONPATH=BUILD/python.
    set(package ${CMAKE_CURRENT_BINARY_DIR}/stridewise)
    file(REMOVE_RECURSE ${package})
    file(MAKE_DIRECTORY ${package})
    file(GLOB names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/stridewise stridewise/*)
    foreach(name ${names})
        file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/stridewise/${name} ${package}/${name} SYMBOLIC)
    endforeach()
    file(CREATE_LINK ${PROJECT_BINARY_DIR} ${package}/native SYMBOLIC)
    return()
endif()

# A wheel needs no system package. Jansson and libstdc++ are linked in, and libgomp travels along
# under its usual name, so that a process which has PyTorch too loads only one OpenMP runtime.
set(folder stridewise/native)
set_target_properties(${parts} PROPERTIES INSTALL_RPATH "$ORIGIN")
# A wheel cannot hold the links of a versioned library.
set_property(TARGET stridewise_shared PROPERTY VERSION)
set_property(TARGET stridewise_shared PROPERTY SOVERSION)
install(TARGETS ${parts} DESTINATION ${folder})
foreach(runtime ${OpenMP_C_LIBRARIES})
    get_filename_component(file ${runtime} REALPATH)
    if(file MATCHES "/(libgomp\\.so\\.1|libomp\\.so[.0-9]*)[.0-9]*$")
        install(FILES ${file} DESTINATION ${folder} RENAME ${CMAKE_MATCH_1})
    endif()
endforeach()
install(FILES THIRD-PARTY.txt DESTINATION ${folder})

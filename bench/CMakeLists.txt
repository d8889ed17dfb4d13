add_executable(views views.c)
target_link_libraries(views PRIVATE stridewise_static verifier)

add_executable(gpu-layers gpu_layers.c)
target_link_libraries(gpu-layers PRIVATE adapters)
set_target_properties(gpu-layers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(NOT EXISTS ${SW_PEERS}/ncnn.installed)
    return()
endif()
file(GLOB packages ${SW_PEERS}/venv/lib/python*/site-packages)
set(Python3_EXECUTABLE ${SW_PEERS}/venv/bin/python)
find_package(Python3 COMPONENTS Interpreter Development.Embed)
if(Python3_Development.Embed_FOUND)
    add_backend_module(ncnn ncnn_adapter/plugin.c)
    target_link_libraries(ncnn PRIVATE Python3::Python ${CMAKE_DL_LIBS})
    target_compile_definitions(ncnn PRIVATE PYTHON_LIBRARY="${Python3_LIBRARIES}"
        PYTHON_FOLDERS="${CMAKE_CURRENT_SOURCE_DIR}/ncnn_adapter:${packages}")
endif()

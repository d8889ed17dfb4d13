find_program(GLSLC glslc)
find_path(VULKAN_HEADERS vulkan/vulkan_core.h)
if(NOT GLSLC OR NOT VULKAN_HEADERS OR CMAKE_SIZEOF_VOID_P LESS 8)
    message(STATUS "No Vulkan module: it needs glslc, the Vulkan headers and 64-bit pointers")
    return()
endif()

# Drivers optimize once the constants are known. Debian 12's glslc -O crashes on arrays sized by them.
file(GLOB kernels CONFIGURE_DEPENDS ../gpu/kernels/*)
foreach(kernel RANGE 4)
    foreach(full 0 1)
        set(words ${CMAKE_CURRENT_BINARY_DIR}/shader_${kernel}_${full}.inc)
        add_custom_command(OUTPUT ${words} DEPENDS shader.comp ${kernels} COMMENT ""
            COMMAND ${GLSLC} -Werror --target-env=vulkan1.1 -mfmt=num -DKERNEL=${kernel} -DFULL=${full}
                -I${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/shader.comp -o ${words})
        list(APPEND shaders ${words})
    endforeach()
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_gpu_module(vulkan ${sources} ${shaders})
target_include_directories(stridewise-vulkan SYSTEM PRIVATE ${VULKAN_HEADERS} ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(stridewise-vulkan PRIVATE VK_NO_PROTOTYPES _POSIX_C_SOURCE=200809L)

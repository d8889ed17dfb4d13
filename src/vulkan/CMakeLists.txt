find_program(GLSLC glslc)
find_path(VULKAN_HEADERS vulkan/vulkan_core.h)
if(NOT GLSLC OR NOT VULKAN_HEADERS OR CMAKE_SIZEOF_VOID_P LESS 8)
    message(STATUS "No Vulkan module: it needs glslc, the Vulkan headers and 64-bit pointers")
    return()
endif()

# Drivers optimize once the constants are known. Debian 12's glslc -O crashes on arrays sized by them.
file(GLOB prelude CONFIGURE_DEPENDS ../gpu/prelude/* ../core/*_table.h)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(kernel ${SW_PORTABLE_KERNELS})
    get_filename_component(name ${kernel} NAME_WE)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
    # GLSL cannot take the name of an included file from a macro.
    file(CONFIGURE OUTPUT ${folder}/kernel_to_compile.glsl CONTENT "#include \"gpu/kernels/${name}.c\"\n")
    foreach(full 0 1)
        set(words ${folder}/${name}_${full}.inc)
        add_custom_command(OUTPUT ${words} DEPENDS shader.comp ${kernel} ${prelude} COMMENT ""
            COMMAND ${GLSLC} -Werror --target-env=vulkan1.1 -mfmt=num -DFULL=${full} -I${folder}
                -I${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/shader.comp -o ${words})
        list(APPEND sources ${words})
    endforeach()
    configure_file(spirv.c.in ${folder}/spirv.c @ONLY)
    list(APPEND sources ${folder}/spirv.c)
endforeach()

add_gpu_module(vulkan ${sources})
target_include_directories(stridewise-vulkan SYSTEM PRIVATE ${VULKAN_HEADERS})
target_compile_definitions(stridewise-vulkan PRIVATE VK_NO_PROTOTYPES _POSIX_C_SOURCE=200809L)

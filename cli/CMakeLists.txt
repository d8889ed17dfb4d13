file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(stridewise ${sources})
target_link_libraries(stridewise PRIVATE adapters)
set_target_properties(stridewise PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

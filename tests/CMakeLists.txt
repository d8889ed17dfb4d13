find_library(CMOCKA cmocka REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_backend_module(faulty faulty/faulty.c faulty/kernel.c)
target_include_directories(faulty PRIVATE ../verify)
target_link_libraries(faulty PRIVATE m)

file(GLOB sources CONFIGURE_DEPENDS library/test_*.c verify/test_*.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    if(source MATCHES "/library/test_[a-z_]*.c$")
        target_sources(${name} PRIVATE library/fixture.c)
        target_link_libraries(${name} PRIVATE stridewise_static m ${CMOCKA})
    else()
        target_link_libraries(${name} PRIVATE verifier ${CMOCKA})
    endif()
    add_test(NAME ${name} COMMAND ${name})
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
foreach(script ${scripts})
    get_filename_component(name ${script} NAME_WE)
    add_test(NAME cli_${name} COMMAND Python3::Interpreter -B -m unittest ${name}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
    set_tests_properties(cli_${name} PROPERTIES TIMEOUT 3600
        ENVIRONMENT "SW_BUILD=${PROJECT_BINARY_DIR};SW_PEERS=${SW_PEERS}")
endforeach()

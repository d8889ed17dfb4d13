cmake_minimum_required(VERSION 3.18)
project(stridewise_examples C)

# An installed Stridewise, or with -DSTRIDEWISE_GIT=URL one that is fetched and built here.
if(STRIDEWISE_GIT)
    include(FetchContent)
    FetchContent_Declare(stridewise GIT_REPOSITORY ${STRIDEWISE_GIT} GIT_TAG HEAD)
    FetchContent_MakeAvailable(stridewise)
elseif(NOT TARGET stridewise::stridewise)
    find_package(stridewise 0.1 REQUIRED)
endif()

foreach(name convolution crop)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE stridewise::stridewise)
endforeach()

# An adapter needs the headers alone.
add_library(adapter MODULE adapter.c)
target_include_directories(adapter PRIVATE
    $<TARGET_PROPERTY:stridewise::stridewise,INTERFACE_INCLUDE_DIRECTORIES>)
set_target_properties(adapter PROPERTIES PREFIX "")

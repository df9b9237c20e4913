cmake_minimum_required(VERSION 3.25)
project(slicepack VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Kubernetes scheduler extender for fractional GPUs")

option(SLICEPACK_TESTS "Build the tests" ON)
option(SLICEPACK_WERROR "Treat warnings as errors" OFF)
# Each folder is compiled in a few large pieces, which takes a third of the time.
option(CMAKE_UNITY_BUILD "Turn off for quicker rebuilds of single files" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Designated initializers leave out members on purpose. GCC 12 reports -Wrestrict inside
# std::string's operator+ (GCC bug 105329).
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                    $<$<BOOL:${SLICEPACK_WERROR}>:-Werror>)

if(CMAKE_UNITY_BUILD)  # GCC then takes each source for a header.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(model)
add_subdirectory(policies)
add_subdirectory(formats)
add_subdirectory(extender)
add_subdirectory(simulations)

include(cmake/Packaging.cmake)

if(SLICEPACK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

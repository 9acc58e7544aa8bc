cmake_minimum_required(VERSION 4.4)
project(ae-reference VERSION 1.1.0 LANGUAGES C CXX
        DESCRIPTION "The executable specification of Redis's AE event loop")

# Embedded in another project, the default is the loop and the simulator alone, which need nothing
# but the standard library.
option(AE_BUILD_TOOLS "Build the judges, the server and their libraries" ${PROJECT_IS_TOP_LEVEL})
option(AE_BUILD_PROPERTIES "Build the property suite and ae::properties, even without the tests" OFF)
include(CMakeDependentOption)
cmake_dependent_option(AE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL} AE_BUILD_TOOLS OFF)

include(cmake/options.cmake)
include(cmake/ae_conformance.cmake)

# A project that embeds us compiles only the libraries that it links.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(ae_on_demand EXCLUDE_FROM_ALL)
endif()
add_subdirectory(ae)
add_subdirectory(real_pollers)
add_subdirectory(sim_poller ${ae_on_demand})
add_subdirectory(c_api ${ae_on_demand})
if(LINUX)
  add_subdirectory(fuzz/kit ${ae_on_demand})
endif()

if(AE_BUILD_TESTS)
  enable_testing()
  include(cmake/testing.cmake)
endif()

if(AE_BUILD_TOOLS)
  find_package(absl REQUIRED)
  # Debian's includes <ciso646>, which answers with a #warning.
  target_compile_options(absl::config INTERFACE -Wno-cpp)
endif()

if(AE_BUILD_TOOLS OR AE_BUILD_PROPERTIES)
  find_package(fmt REQUIRED)
  add_subdirectory(properties)
endif()

# The judges rest on Linux's dynamic loader, and the server has run nowhere else.
if(AE_BUILD_TOOLS AND LINUX)
  add_subdirectory(resp)
  add_subdirectory(conformance)
  # Under the sanitizers, optimising these would take longer than all the tests spend in them.
  if(AE_INSTRUMENT)
    set_property(TARGET ae-conform ae-server resp-conform ae_conformance ae_reports
                 APPEND PROPERTY COMPILE_OPTIONS -O0)
    # But for these, which read every trace and every symbol.
    set_source_files_properties(conformance/ae/received_traces.cpp conformance/ae/inspection/elf_file.cpp
                                TARGET_DIRECTORY ae_conformance PROPERTIES COMPILE_OPTIONS -O1)
  endif()
endif()

if(AE_BUILD_TESTS)
  add_subdirectory(tests)
endif()

if(AE_BUILD_TESTS AND LINUX)
  add_subdirectory(examples)
  add_subdirectory(fuzz)
  add_subdirectory(evidence)
  add_subdirectory(bench)
  foreach(library sim interpreter properties resp_commands resp_server resp_streams resp_judge fuzz
                  test_support trial)
    target_precompile_headers(ae_${library} REUSE_FROM ae_headers_for_libraries)
  endforeach()
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()

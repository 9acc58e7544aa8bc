file(READ ${PROJECT_SOURCE_DIR}/SPEC.md spec_text)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/SPEC.md)
configure_file(checker/spec_text.hpp.in
               ${PROJECT_BINARY_DIR}/generated/properties/checker/spec_text.hpp @ONLY)

# What runs a scenario. Like the simulator, it needs only the standard library.
set(interpreter_sources scenario/scenario.cpp subjects/interpreter.cpp subjects/side_loop.cpp
                        subjects/sim_world.cpp)
add_library(ae_interpreter STATIC ${interpreter_sources})
target_link_libraries(ae_interpreter PUBLIC ae::sim)

find_package(Threads REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     checker/*.cpp scenario/*.cpp search/*.cpp subjects/*.cpp)
list(REMOVE_ITEM sources ${interpreter_sources} subjects/real_world.cpp)
add_library(ae_properties STATIC ${sources})
# evidence/ links its own build of the first. The others bring enumerators into the namespace.
set_source_files_properties(subjects/reference.cpp search/recipe.cpp scenario/scenario_text.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(ae_properties PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/generated>)
target_link_libraries(ae_properties PUBLIC ae_interpreter fmt::fmt Threads::Threads)

if(NOT AE_BUILD_PROPERTIES AND NOT AE_BUILD_TESTS)
  return()
endif()

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
# It uses std::aligned_storage, which C++23 deprecates.
target_compile_options(rapidcheck INTERFACE -Wno-deprecated-declarations)

# Every source file of this folder is a property, so a new one needs no line here.
file(GLOB claims CONFIGURE_DEPENDS *.cpp)
add_library(ae_suite STATIC ${claims} suite/run_suite.cpp suite/scenarios.cpp suite/under_test.cpp)
target_link_libraries(ae_suite PUBLIC ae_properties GTest::gtest rapidcheck)
# Most of the work of compiling them is RapidCheck's templates, which they share.
target_compile_options(ae_suite PRIVATE -O0)
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(ae_suite PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
# A failure names its file as the repository does, wherever that was.
target_compile_options(ae_suite PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

# Nothing refers to a test, so a linker would leave the properties out.
add_library(ae_whole_suite INTERFACE)
add_library(ae::properties ALIAS ae_whole_suite)
target_link_libraries(ae_whole_suite INTERFACE "$<LINK_LIBRARY:WHOLE_ARCHIVE,$<TARGET_NAME:ae_suite>>")

# The optimised file comes first, because the linker keeps the first copy of each inline function.
add_executable(property_suite subjects/real_world.cpp suite/main.cpp)
target_link_libraries(property_suite PRIVATE ae::properties)
set_source_files_properties(suite/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_target_properties(property_suite PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

if(AE_BUILD_TESTS)
  add_test(NAME property_suite COMMAND property_suite)
  # Between them, our configurations have what every clause needs.
  set_tests_properties(property_suite PROPERTIES FAIL_REGULAR_EXPRESSION SKIPPED
                       TIMEOUT 900)  # a minute of CPU under the sanitizers
endif()

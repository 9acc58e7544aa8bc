file(READ ${PROJECT_SOURCE_DIR}/SPEC.md spec_text)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/SPEC.md)
configure_file(checker/spec_text.hpp.in
               ${PROJECT_BINARY_DIR}/generated/properties/checker/spec_text.hpp @ONLY)

# What runs a scenario. Like the simulator, it needs only the standard library.
set(interpreter_sources scenario/scenario.cpp subjects/interpreter.cpp subjects/sim_world.cpp)
add_library(ae_interpreter STATIC ${interpreter_sources})
target_link_libraries(ae_interpreter PUBLIC ae::sim)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     checker/*.cpp scenario/*.cpp search/*.cpp subjects/*.cpp)
list(REMOVE_ITEM sources ${interpreter_sources} subjects/real_world.cpp)
add_library(ae_properties STATIC ${sources})
target_include_directories(ae_properties PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(ae_properties PUBLIC ae_interpreter fmt::fmt)

if(AE_BUILD_TESTS)
  find_package(rapidcheck REQUIRED)
  ae_test(property_suite SOURCES each_clause.cpp subjects/real_world.cpp
          LIBRARIES ae_properties rapidcheck)
  set_tests_properties(property_suite PROPERTIES TIMEOUT 900)  # a minute of CPU under the sanitizers
endif()

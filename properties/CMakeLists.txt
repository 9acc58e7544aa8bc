file(READ ${PROJECT_SOURCE_DIR}/SPEC.md spec_text)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/SPEC.md)
configure_file(spec_text.hpp.in ${PROJECT_BINARY_DIR}/generated/properties/spec_text.hpp @ONLY)

# What runs a scenario. Like the simulator, it needs only the standard library.
add_library(ae_interpreter STATIC interpreter.cpp scenario.cpp sim_world.cpp)
target_link_libraries(ae_interpreter PUBLIC ae::sim)

add_library(ae_properties STATIC
  campaign.cpp
  checker/checker.cpp
  checker/judge.cpp
  checker/model.cpp
  checker/needs.cpp
  generator.cpp
  notation.cpp
  probe.cpp
  recipe.cpp
  reference.cpp
  scenario_text.cpp
  shrinker.cpp
  text_file.cpp
  trace_text.cpp)
target_include_directories(ae_properties PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(ae_properties PUBLIC ae_interpreter fmt::fmt absl::strings)

file(READ ${PROJECT_SOURCE_DIR}/SPEC.md spec_text)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/SPEC.md)
configure_file(spec_text.hpp.in ${PROJECT_BINARY_DIR}/generated/properties/spec_text.hpp @ONLY)

# What runs a scenario. Like the simulator, it needs only the standard library.
set(interpreter_sources interpreter.cpp scenario.cpp sim_world.cpp)
add_library(ae_interpreter STATIC ${interpreter_sources})
target_link_libraries(ae_interpreter PUBLIC ae::sim)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^suite/")
list(REMOVE_ITEM sources ${interpreter_sources})
add_library(ae_properties STATIC ${sources})
target_include_directories(ae_properties PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(ae_properties PUBLIC ae_interpreter fmt::fmt absl::strings)

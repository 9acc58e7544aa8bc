if(LINUX)
  add_executable(against_linux against_linux.cpp)
  set_target_properties(against_linux PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                 ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(against_linux PRIVATE ae::sim absl::strings fmt::fmt)
  target_compile_options(against_linux PRIVATE -O1)
  add_test(NAME simulator_against_linux COMMAND against_linux 1 500)
endif()

find_package(GTest REQUIRED)

# ae_test(NAME SOURCES ... [LIBRARIES ...] [NEEDS targets that it runs ...])
#
# A GoogleTest program, as one CTest test.
function(ae_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;NEEDS")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE ae::loop GTest::gmock GTest::gtest_main ${arg_LIBRARIES})
  target_compile_definitions(${name} PRIVATE AE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
                                             AE_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
  # Tests spend their time in the libraries, and the optimiser would spend it on their macros.
  target_compile_options(${name} PRIVATE -O0)
  if(arg_NEEDS)
    add_dependencies(${name} ${arg_NEEDS})
  endif()
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

find_package(GTest REQUIRED)

# ae_test(NAME SOURCES ... [LIBRARIES ...] [NEEDS targets that it runs ...])
#
# A GoogleTest program, as one CTest test.
function(ae_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;NEEDS")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE ae_test_support GTest::gmock GTest::gtest_main
                                        ${arg_LIBRARIES})
  # Tests spend their time in the libraries, and the optimiser would spend it on their macros.
  target_compile_options(${name} PRIVATE -O0)
  if(arg_NEEDS)
    add_dependencies(${name} ${arg_NEEDS})
  endif()
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# ae_same_under_both_compilers(PROGRAM [ARGUMENTS ...])
#
# A test that a program in the build's tests/ folder prints what its twin in AE_OTHER_BUILD prints.
set(AE_OTHER_BUILD "" CACHE PATH "A build of this tree by another compiler, to compare with")
function(ae_same_under_both_compilers program)
  if(AE_OTHER_BUILD)
    add_test(NAME ${program}_under_both_compilers COMMAND sh -ec [[
      ours=$1 theirs=$2; shift 2
      "$ours" "$@" > "$ours.ours"; "$theirs" "$@" > "$ours.theirs"
      test -s "$ours.ours"; cmp "$ours.ours" "$ours.theirs"]]
      sh $<TARGET_FILE:${program}> ${AE_OTHER_BUILD}/tests/${program} ${ARGN})
  endif()
endfunction()

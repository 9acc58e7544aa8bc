find_package(GTest REQUIRED)

# Parsing the standard library is most of the work of compiling a small program, so it is done once
# for those that are optimised and once for those that are not.
file(CONFIGURE OUTPUT nothing.cpp CONTENT "int main() {}\n")
set(standard_headers <algorithm> <chrono> <deque> <filesystem> <fstream> <functional> <iostream>
                     <map> <memory> <ranges> <set> <sstream> <variant> <vector>)
foreach(kind optimised unoptimised)
  add_executable(ae_headers_${kind} ${PROJECT_BINARY_DIR}/nothing.cpp)
  set_target_properties(ae_headers_${kind} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_precompile_headers(ae_headers_${kind} PRIVATE ${standard_headers})
endforeach()
target_compile_options(ae_headers_unoptimised PRIVATE -O0)
target_link_libraries(ae_headers_unoptimised PRIVATE GTest::gmock)
target_precompile_headers(ae_headers_unoptimised PRIVATE <gmock/gmock.h>)

# A library's code is position independent in another way than a program's.
add_library(ae_headers_for_libraries OBJECT ${PROJECT_BINARY_DIR}/nothing.cpp)
target_precompile_headers(ae_headers_for_libraries PRIVATE ${standard_headers})

add_custom_target(ae_headers)
add_dependencies(ae_headers ae_headers_optimised ae_headers_unoptimised ae_headers_for_libraries)

function(ae_optimised program)
  target_precompile_headers(${program} REUSE_FROM ae_headers_optimised)
endfunction()

# For a program that spends its time in the libraries, where the optimiser would spend it on macros.
function(ae_unoptimised program)
  target_compile_options(${program} PRIVATE -O0)
  target_link_libraries(${program} PRIVATE GTest::gmock)
  target_precompile_headers(${program} REUSE_FROM ae_headers_unoptimised)
endfunction()

# ae_test(NAME SOURCES ... [LIBRARIES ...] [NEEDS targets that it runs ...])
#
# A GoogleTest program, as one CTest test.
function(ae_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;NEEDS")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE ae_test_support GTest::gtest_main ${arg_LIBRARIES})
  ae_unoptimised(${name})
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

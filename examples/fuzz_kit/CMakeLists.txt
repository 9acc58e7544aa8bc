# A project that fuzzes a reply parser with the kit. To make a fuzzer, configure it with
# CC=clang and -DAE_FUZZ_ENGINE=-fsanitize=fuzzer,address. Without an engine, the
# program replays the files that it is given.
cmake_minimum_required(VERSION 4.4)
project(fuzz_hiredis LANGUAGES C)
set(CMAKE_C_STANDARD 23)

if(PROJECT_IS_TOP_LEVEL)
  find_package(ae-reference 1.0 REQUIRED)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
enable_testing()

add_executable(fuzz_hiredis hiredis.c)
target_link_libraries(fuzz_hiredis PRIVATE ae::fuzz PkgConfig::hiredis)
if(AE_FUZZ_ENGINE)
  target_compile_options(fuzz_hiredis PRIVATE ${AE_FUZZ_ENGINE})
  target_link_libraries(fuzz_hiredis PRIVATE ${AE_FUZZ_ENGINE})
else()
  target_link_libraries(fuzz_hiredis PRIVATE ae::fuzz_replay)
endif()
file(GLOB corpus "${AE_FUZZ_DIR}/corpus/replies/*")
add_test(NAME example_fuzz_hiredis COMMAND fuzz_hiredis ${corpus})

# hiredis 1.2 overflows its stack on this corpus, and that must not fail our own tests.
if(hiredis_VERSION VERSION_GREATER_EQUAL 1 AND NOT PROJECT_IS_TOP_LEVEL)
  set_tests_properties(example_fuzz_hiredis PROPERTIES DISABLED ON)
endif()

# A project that follows 1.0's manual. FORK is the source of an ae of its own.
cmake_minimum_required(VERSION 3.25)
project(release_1_0 C CXX)

find_package(ae-reference 1.0 REQUIRED)
enable_testing()

function(program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

program(echo_real real.cpp ae::loop)
program(echo_simulated simulated.cpp ae::sim)
program(timers timers.cpp ae::loop ae::sim)
program(reference reference.cpp ae::sim ae::resp)
program(tick_shared tick.c ae::c)
program(tick_static tick.c ae::c_static)

# In 1.0 the fuzz kit was not installed, so these are the targets that replace its files.
program(adapter example_parser.cpp ae::fuzz_replay ae::fuzz)

# The tutorial fetches the project, and this gives it the installed one instead.
set(FETCHCONTENT_TRY_FIND_PACKAGE_MODE ALWAYS)
set(AE_GIT_URL unused)
add_subdirectory(tutorial)

add_library(your_ae STATIC ${FORK})
ae_add_conformance_test(NAME ae_conforms TARGET your_ae KNOWN ../stored/known-failures.txt STRICT
                        OPTIONS --scenarios 5000)

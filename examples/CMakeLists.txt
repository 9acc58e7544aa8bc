set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

# ae_example(NAME SOURCE LIBRARY [a command that is given the program ...])
function(ae_example name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
  if(library STREQUAL ae::properties)
    ae_unoptimised(${name})
  else()
    ae_optimised(${name})
  endif()
  add_test(NAME example_${name} COMMAND ${ARGN} $<TARGET_FILE:${name}>)
  set_tests_properties(example_${name} PROPERTIES LABELS examples TIMEOUT 120)
  if(AE_INSTRUMENT)
    set_tests_properties(example_${name} PROPERTIES ENVIRONMENT AE_SEEDS=1000)
  endif()
endfunction()

ae_example(echo_real echo/real.cpp ae::loop ${CMAKE_CURRENT_SOURCE_DIR}/echo/try_it.sh)
ae_example(echo_simulated echo/simulated.cpp ae::sim)

foreach(mistake IN ITEMS read_once no_delay zero_timeout capped_batch timer_leak)
  ae_example(${mistake} mistakes/${mistake}.cpp ae::sim)
endforeach()

ae_example(poller poller/test.cpp ae::properties)
add_executable(poller_mistaken poller/mistaken.cpp)  # tests/properties/ sees it fail
target_link_libraries(poller_mistaken PRIVATE ae::properties)
ae_unoptimised(poller_mistaken)

add_subdirectory(fuzz_kit)

if(TARGET ae_spawn)
  # Each runs other programs by the hundred, so only the test is instrumented.
  add_executable(c_server spawn/server.c)
  set_target_properties(c_server PROPERTIES AE_UNINSTRUMENTED ON)
  ae_example(c_mistakes spawn/mistakes.cpp ae::sim)
  target_compile_definitions(c_mistakes PRIVATE SERVER="$<TARGET_FILE:c_server>")
  add_dependencies(c_mistakes c_server)
  set_tests_properties(example_c_mistakes PROPERTIES ENVIRONMENT AE_SEEDS=100)

  add_executable(power_cut spawn/power_cut.cpp)
  target_link_libraries(power_cut PRIVATE ae::sim)
  ae_optimised(power_cut)
  set(redis ${PROJECT_SOURCE_DIR}/build/packages/redis-server-7.4.7/bin/redis-server)
  add_test(NAME example_power_cut_always COMMAND power_cut ${redis} always)
  add_test(NAME example_power_cut_everysec COMMAND power_cut ${redis} everysec)
  set_tests_properties(example_power_cut_everysec PROPERTIES LABELS examples
                       PASS_REGULAR_EXPRESSION "check failed: no acknowledged write is lost")
  set_tests_properties(example_power_cut_always PROPERTIES LABELS examples ENVIRONMENT AE_SEEDS=30)
endif()

# Projects of their own, which take none of this build's flags: once is enough.
if(NOT AE_INSTRUMENT)
  add_test(NAME example_adapter COMMAND ae-conform check ${CMAKE_CURRENT_SOURCE_DIR}/adapter --scenarios 5000)
  set_tests_properties(example_adapter PROPERTIES LABELS examples)
  add_test(NAME example_tutorial COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tutorial/follow.sh)
  set_tests_properties(example_tutorial PROPERTIES LABELS examples TIMEOUT 600 COST 1)
endif()

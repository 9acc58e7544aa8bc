# With an engine these are fuzzers. With or without one, replaying their corpora is a test.
set(AE_FUZZ_ENGINE "" CACHE STRING "What links a fuzzing engine, such as -fsanitize=fuzzer")
set(AE_FUZZ_COVERAGE "" CACHE STRING "Flags that let the engine see into the code under test")

if(AE_FUZZ_ENGINE)
  separate_arguments(engine UNIX_COMMAND "${AE_FUZZ_ENGINE}")
  add_compile_options(${AE_FUZZ_COVERAGE})
  foreach(under_test ae_resp ae_resp_commands ae_resp_server ae_interpreter ae_properties)
    target_compile_options(${under_test} PRIVATE ${AE_FUZZ_COVERAGE})
  endforeach()
  # The sanitizers check the scaffolding too, but the search is not steered by its branches.
  foreach(scaffolding ae_fuzz ae_resp_streams ae_sim)
    target_compile_options(${scaffolding} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
  # The scenario reader's first half lives with the simulator.
  set_source_files_properties(${PROJECT_SOURCE_DIR}/sim_poller/text/text_file.cpp
                              TARGET_DIRECTORY ae_sim PROPERTIES COMPILE_OPTIONS "${AE_FUZZ_COVERAGE}")
  set(only_replay -runs=0)
else()
  set(engine ae::fuzz_replay)
endif()

add_custom_target(fuzzers)

# ae_fuzzer(NAME CORPUS [LIBRARY...]): NAME.cpp becomes fuzzers/NAME in the build folder.
function(ae_fuzzer name corpus)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${engine} ae::fuzz ${ARGN})
  set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
  if(AE_FUZZ_ENGINE)
    ae_optimised(fuzz_${name})
  else()
    ae_unoptimised(fuzz_${name})  # a replay takes less time than optimising it would
  endif()
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${only_replay} ${AE_FUZZ_DIR}/corpus/${corpus})
  set_tests_properties(fuzz_${name} PROPERTIES TIMEOUT 300)
endfunction()

ae_fuzzer(loop loop ae_properties)
ae_fuzzer(scenario_reader scenario_reader ae_properties absl::strings)
ae_fuzzer(trace_reader trace_reader ae_properties)
ae_fuzzer(parser parser ae::resp ae_resp_streams)
ae_fuzzer(example_parser parser)
ae_fuzzer(server_simulated server ae_resp_server ae_resp_streams ae::sim)
ae_fuzzer(server_sockets server ae_resp_server ae_resp_streams)
ae_fuzzer(durability durability ae_resp_server ae_resp_streams ae::sim)
ae_fuzzer(append_only_file append_only_file ae_resp_server ae::sim)

# With an engine these are fuzzers. Without one they replay their corpora, as ordinary tests.
set(AE_FUZZ_ENGINE "" CACHE STRING "What links a fuzzing engine, such as -fsanitize=fuzzer")

add_library(ae_fuzz_harness OBJECT harness.cpp)
target_link_libraries(ae_fuzz_harness PUBLIC ae::loop)
if(AE_FUZZ_ENGINE)
  separate_arguments(engine UNIX_COMMAND "${AE_FUZZ_ENGINE}")
  target_link_libraries(ae_fuzz_harness PUBLIC ${engine})
  # The sanitizers check the scaffolding too, but the search is not steered by its branches.
  foreach(scaffolding ae_fuzz_harness ae_resp_streams ae_sim)
    target_compile_options(${scaffolding} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
else()
  add_library(ae_fuzz_replay OBJECT replay.cpp)
  target_link_libraries(ae_fuzz_replay PUBLIC ae::loop)
  # A replay takes less time than optimising it would.
  add_compile_options(-O0)
endif()

add_custom_target(fuzzers)

# ae_fuzzer(NAME CORPUS [LIBRARY...]): NAME.cpp becomes fuzzers/NAME in the build folder.
function(ae_fuzzer name corpus)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ae_fuzz_harness ${ARGN})
  set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
  add_dependencies(fuzzers fuzz_${name})
  if(NOT AE_FUZZ_ENGINE)
    target_link_libraries(fuzz_${name} PRIVATE ae_fuzz_replay)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${corpus})
    set_tests_properties(fuzz_${name} PROPERTIES TIMEOUT 300)
  endif()
endfunction()

ae_fuzzer(loop loop ae_properties)
ae_fuzzer(scenario_reader scenario_reader ae_properties absl::strings)
ae_fuzzer(parser parser ae::resp ae_resp_streams)
ae_fuzzer(example_parser parser)
ae_fuzzer(server_simulated server ae_resp_server ae_resp_streams ae::sim)
ae_fuzzer(server_sockets server ae_resp_server ae_resp_streams)
ae_fuzzer(append_only_file append_only_file ae_resp_server ae::sim)

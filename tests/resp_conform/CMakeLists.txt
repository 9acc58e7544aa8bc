ae_test(resp_conform_test SOURCES resp_conform_test.cpp NEEDS ae-server resp-conform)
ae_test(resp_verdicts_test SOURCES judge_main_test.cpp spec_test.cpp verdicts_test.cpp
        LIBRARIES ae_resp_judge)

if(TARGET ae_spawn)
  add_executable(careless_server careless_server.c)
  target_link_options(careless_server PRIVATE -pthread)
  target_compile_options(careless_server PRIVATE -O0 -gdwarf-4)
  set_target_properties(careless_server PROPERTIES AE_UNINSTRUMENTED ON
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  ae_test(resp_simulated_test SOURCES simulated_test.cpp NEEDS careless_server resp-conform)
endif()

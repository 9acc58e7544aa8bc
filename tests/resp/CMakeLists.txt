find_package(nlohmann_json REQUIRED)

ae_test(resp_test SOURCES commands_test.cpp compaction_test.cpp database_test.cpp protocol_test.cpp
        replay_test.cpp simulation_test.cpp
        LIBRARIES ae_resp_server ae_resp_streams ae::sim nlohmann_json::nlohmann_json)
ae_test(ae_server_test SOURCES accept_test.cpp ae_server_test.cpp append_only_test.cpp
        compatibility_test.cpp heap_test.cpp
        LIBRARIES ae_resp_server ae_resp_streams hiredis NEEDS ae-server)
if(AE_INSTRUMENT)
  target_compile_definitions(ae_server_test PRIVATE AE_INSTRUMENTED)
endif()

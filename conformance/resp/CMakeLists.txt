add_library(ae_resp_streams STATIC replies.cpp streams.cpp)
target_link_libraries(ae_resp_streams PUBLIC ae::loop fmt::fmt)

set(recorded_file ${PROJECT_SOURCE_DIR}/conformance/resp/cases.jsonl)
file(READ ${recorded_file} recorded_text)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recorded_file})
configure_file(recorded.hpp.in ${PROJECT_BINARY_DIR}/generated/conformance/resp/recorded.hpp @ONLY)

# All but the command line and real sockets: it reaches a server through any Transport.
add_library(ae_resp_judge STATIC
            cases/built_in.cpp cases/case.cpp cases/case_file.cpp cases/generated.cpp cases/keys.cpp
            cases/requests.cpp cases/traits.cpp contact/performance.cpp
            contact/server_under_test.cpp judge.cpp verdict/blame.cpp verdict/comparison.cpp
            verdict/ledger.cpp verdict/selection.cpp verdict/shrinker.cpp verdict/survey.cpp)
target_link_libraries(ae_resp_judge PUBLIC ae_reports ae_resp_commands ae_resp_streams
                                    PRIVATE nlohmann_json::nlohmann_json)

add_executable(resp-conform contact/sockets.cpp resp_conform.cpp)
target_link_libraries(resp-conform PRIVATE ae_resp_judge)
if(TARGET ae_spawn)
  target_sources(resp-conform PRIVATE contact/simulated.cpp)
else()
  target_sources(resp-conform PRIVATE contact/not_simulated.cpp)
endif()

add_library(ae_resp_streams STATIC replies.cpp streams.cpp)
target_link_libraries(ae_resp_streams PUBLIC ae::loop fmt::fmt)

set(recorded_file ${PROJECT_SOURCE_DIR}/conformance/resp/cases.jsonl)
file(READ ${recorded_file} recorded_text)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recorded_file})
configure_file(recorded.hpp.in ${PROJECT_BINARY_DIR}/generated/conformance/resp/recorded.hpp @ONLY)

add_executable(resp-conform cases.cpp cases/keys.cpp cases/requests.cpp resp_conform.cpp
               server_under_test.cpp trial.cpp)
target_link_libraries(resp-conform PRIVATE ae_reports ae_resp_commands ae_resp_streams
                                           nlohmann_json::nlohmann_json)
# It spends its time waiting for the server, and these two are nearly all library templates.
set_source_files_properties(cases.cpp resp_conform.cpp PROPERTIES COMPILE_OPTIONS -O0)

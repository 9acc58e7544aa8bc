ae_test(runner_test SOURCES faults_test.cpp diagnoses_test.cpp reports_test.cpp LIBRARIES ae::sim)

add_executable(print_replays print_replays.cpp)
set_target_properties(print_replays PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(print_replays PRIVATE ae::sim)
add_test(NAME print_replays COMMAND sh -c [["$0" > /dev/null]] $<TARGET_FILE:print_replays>)
ae_same_under_both_compilers(print_replays)

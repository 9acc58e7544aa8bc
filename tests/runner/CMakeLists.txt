ae_test(runner_test SOURCES faults_test.cpp diagnoses_test.cpp peers_test.cpp reports_test.cpp
        LIBRARIES ae::sim)

add_executable(print_replays print_replays.cpp)
set_target_properties(print_replays PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(print_replays PRIVATE ae::sim)
ae_optimised(print_replays)
add_test(NAME print_replays COMMAND sh -c [["$0" > /dev/null]] $<TARGET_FILE:print_replays>)
ae_same_under_both_compilers(print_replays)

if(NOT AE_INSTRUMENT)
  add_test(NAME names_a_forgotten_ref COMMAND ${CMAKE_CXX_COMPILER} -std=c++23 -fsyntax-only
           -I${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/forgotten_ref.cxx)
  set_tests_properties(names_a_forgotten_ref PROPERTIES PASS_REGULAR_EXPRESSION "pass std::ref")
endif()

if(TARGET ae_spawn)
  find_package(Threads REQUIRED)
  # spawned_with_asan has a sanitizer under either preset, and the others under neither.
  add_executable(spawned_calls spawned_calls.c)
  add_executable(spawned_traits spawned_traits.c)
  add_executable(spawned_with_asan spawned_traits.c)
  target_compile_options(spawned_with_asan PRIVATE -fsanitize=address)
  target_link_options(spawned_with_asan PRIVATE -fsanitize=address)
  set(spawned spawned_calls spawned_traits spawned_with_asan)
  foreach(program IN LISTS spawned)
    target_compile_options(${program} PRIVATE -O0 -gdwarf-4)
    target_link_libraries(${program} PRIVATE Threads::Threads)
    set_target_properties(${program} PROPERTIES AE_UNINSTRUMENTED ON
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  endforeach()
  ae_test(spawn_test SOURCES spawn_test.cpp packaged_servers_test.cpp LIBRARIES ae::sim
          NEEDS ${spawned} ae-server)
endif()

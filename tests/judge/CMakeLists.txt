ae_test(scenario_test SOURCES examiner_test.cpp scenario_test.cpp team_test.cpp LIBRARIES ae_properties)

add_executable(print_traces print_traces.cpp)
set_target_properties(print_traces PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(print_traces PRIVATE ae_properties)
ae_unoptimised(print_traces)
ae_same_under_both_compilers(print_traces)

if(TARGET ae-conform)
  # Libraries that cannot be judged, or that misbehave, each in its own way.
  foreach(flaw OWN_CLOCK OWN_POLLER UNDEFINED_SYMBOL NO_CANCEL SPINS ABORTS EXITS)
    add_library(toy_${flaw} MODULE toy_subject.c)
    target_compile_definitions(toy_${flaw} PRIVATE ${flaw})
    set_target_properties(toy_${flaw} PROPERTIES AE_UNINSTRUMENTED ON PREFIX ""
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    list(APPEND toys toy_${flaw})
  endforeach()
  ae_test(ae_conform_test SOURCES ae_conform_test.cpp NEEDS ae-conform ${toys})

  # In Python, whose parsers owe nothing to the libraries that write the reports.
  add_test(NAME reports_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/reports_test.py
           $<TARGET_FILE:ae-conform> $<TARGET_FILE:fork_conforms_subject>)

  add_test(NAME forks_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/forks_test.py
           $<TARGET_FILE:ae-conform>)

  # What it tests runs in the agent, which is never instrumented.
  if(NOT AE_INSTRUMENT)
    add_test(NAME subtle_faults_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/subtle_faults_test.py
             $<TARGET_FILE:ae-conform> ${CMAKE_C_COMPILER})
  endif()
endif()

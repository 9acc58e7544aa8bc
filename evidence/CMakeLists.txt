add_subdirectory(${PROJECT_SOURCE_DIR}/examples/fork fork)
set_target_properties(fork_ae fork_conforms_subject PROPERTIES AE_UNINSTRUMENTED ON)

add_library(real_kernel MODULE real_kernel.c)
target_include_directories(real_kernel PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(real_kernel PROPERTIES PREFIX "" AE_UNINSTRUMENTED ON
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The scripts link it with their own build of properties/subjects/reference.cpp.
add_library(ae_trial STATIC trial.cpp)
target_link_libraries(ae_trial PRIVATE ae_properties)

add_test(NAME mutants_test COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/mutants_test.py)

add_library(switched_loop MODULE switched/backend.c switched/loop.c switched/timers.c)
target_compile_definitions(switched_loop PRIVATE _GNU_SOURCE)
target_compile_options(switched_loop PRIVATE -g)  # which is how TIME-18 is known to apply
set_target_properties(switched_loop PROPERTIES PREFIX "" AE_UNINSTRUMENTED ON)

# Under the sanitizers it would only repeat, slowly, what the release build shows.
if(NOT AE_INSTRUMENT)
  add_test(NAME switches_test COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/switches_test.py
           $<TARGET_FILE:ae-conform> $<TARGET_FILE:switched_loop>)
  set_tests_properties(switches_test PROPERTIES COST 1)  # so that it starts first
endif()

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/fork fork)
set_target_properties(fork_ae fork_conforms_subject PROPERTIES AE_UNINSTRUMENTED ON)

add_library(real_kernel MODULE real_kernel.c)
target_include_directories(real_kernel PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(real_kernel PROPERTIES PREFIX "" AE_UNINSTRUMENTED ON
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

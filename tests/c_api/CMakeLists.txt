find_library(AE_HIREDIS_LIBRARY hiredis REQUIRED)
add_executable(hiredis_client hiredis_client.c)
target_link_libraries(hiredis_client PRIVATE ae::c ${AE_HIREDIS_LIBRARY})
set_target_properties(hiredis_client PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)

# The project that package_test builds, so that its C is linted and warned of like the rest.
add_library(consumer_in_c OBJECT ../project/consumer/allocator.c ../project/consumer/tick.c)
target_link_libraries(consumer_in_c PRIVATE ae::c)
set_target_properties(consumer_in_c PROPERTIES C_STANDARD 99 UNITY_BUILD OFF)

add_executable(same_traces same_traces.cpp)
target_link_libraries(same_traces PRIVATE ae_conformance)
ae_optimised(same_traces)
set_target_properties(hiredis_client same_traces PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

ae_test(c_api_test SOURCES c_api_test.cpp LIBRARIES ae::c_static
        NEEDS ae-conform ae_c hiredis_client same_traces)

add_library(unruly MODULE unruly.c ${PROJECT_SOURCE_DIR}/c_api/libae.cpp)
target_link_libraries(unruly PRIVATE ae::loop)
target_link_options(unruly PRIVATE LINKER:--wrap=poll)
set_target_properties(unruly PROPERTIES AE_UNINSTRUMENTED ON PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
ae_test(unruly_test SOURCES unruly_test.cpp NEEDS ae-conform unruly)

add_library(with_monotonic OBJECT with_monotonic/user.c)
target_link_libraries(with_monotonic PRIVATE ae::c)
target_include_directories(with_monotonic PRIVATE with_monotonic)

function(ae_threads_test name)
  add_executable(${name} threads.c ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_options(${name} PRIVATE -pthread)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120)
endfunction()

ae_threads_test(libae_threads)
target_link_libraries(libae_threads PRIVATE ae::c_static)

# ThreadSanitizer cannot share a program with AddressSanitizer, so it gets a libae of its own.
if(AE_INSTRUMENT MATCHES address)
  ae_threads_test(libae_threads_race_free ${PROJECT_SOURCE_DIR}/c_api/libae.cpp)
  set_target_properties(libae_threads_race_free PROPERTIES AE_UNINSTRUMENTED ON)
  target_include_directories(libae_threads_race_free PRIVATE ${PROJECT_SOURCE_DIR}/c_api/include)
  target_compile_options(libae_threads_race_free PRIVATE -fsanitize=thread -DNDEBUG)
  target_link_libraries(libae_threads_race_free PRIVATE ae::loop -fsanitize=thread)
endif()

find_library(AE_HIREDIS_LIBRARY hiredis REQUIRED)
add_executable(hiredis_client hiredis_client.c)
target_link_libraries(hiredis_client PRIVATE ae::c ${AE_HIREDIS_LIBRARY})
set_target_properties(hiredis_client PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)

add_executable(same_traces same_traces.cpp)
target_link_libraries(same_traces PRIVATE ae_conformance)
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

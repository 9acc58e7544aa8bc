ae_test(resp_conform_test SOURCES resp_conform_test.cpp NEEDS ae-server resp-conform)
target_link_libraries(resp_conform_test PRIVATE ae_fuzz_harness ae::resp)

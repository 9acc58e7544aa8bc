ae_test(resp_conform_test SOURCES resp_conform_test.cpp NEEDS ae-server resp-conform)

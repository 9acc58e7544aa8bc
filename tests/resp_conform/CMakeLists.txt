ae_test(resp_conform_test SOURCES resp_conform_test.cpp NEEDS ae-server resp-conform)
ae_test(resp_verdicts_test SOURCES verdicts_test.cpp LIBRARIES ae_resp_judge)

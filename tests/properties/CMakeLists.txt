ae_test(suite_test SOURCES spec_test.cpp suite_test.cpp LIBRARIES ae_properties
        NEEDS property_suite poller_mistaken)

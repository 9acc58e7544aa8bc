find_package(rapidcheck REQUIRED)
ae_test(property_suite SOURCES properties_test.cpp real_world.cpp LIBRARIES ae_properties rapidcheck)
set_tests_properties(property_suite PROPERTIES TIMEOUT 900)  # a minute of CPU under the sanitizers

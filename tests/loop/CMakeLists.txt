ae_test(loop_test SOURCES event_loop_test.cpp invariants_test.cpp memory_test.cpp LIBRARIES ae::sim)

ae_test(layout_test SOURCES layout_test.cpp)

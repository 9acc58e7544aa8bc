# A project of its own, which tests its poller and its clock with an installed ae-reference.
cmake_minimum_required(VERSION 4.4)
project(ordered_poller CXX)
enable_testing()

find_package(ae-reference REQUIRED COMPONENTS properties)
add_executable(poller_test test.cpp)
target_link_libraries(poller_test PRIVATE ae::properties)
add_test(NAME poller_test COMMAND poller_test)

# This one fails, to show what a failure looks like.
add_executable(mistaken_test EXCLUDE_FROM_ALL mistaken.cpp)
target_link_libraries(mistaken_test PRIVATE ae::properties)

cmake_minimum_required(VERSION 4.4)
project(shout CXX)

include(FetchContent)
FetchContent_Declare(ae-reference GIT_REPOSITORY "${AE_GIT_URL}" GIT_TAG main)
FetchContent_MakeAvailable(ae-reference)

add_executable(shout main.cpp)
target_link_libraries(shout PRIVATE ae::loop)

add_executable(shout_test test.cpp)
target_link_libraries(shout_test PRIVATE ae::sim)

# A project that embeds us on a Linux that has libkqueue. It gains kqueue, and keeps epoll.
cmake_minimum_required(VERSION 4.4)
project(with_libkqueue CXX)
set(ENV{PKG_CONFIG_PATH} ${CMAKE_CURRENT_SOURCE_DIR})
add_subdirectory(../../.. ae-reference EXCLUDE_FROM_ALL)
add_library(platform OBJECT ../platform.cpp)
target_link_libraries(platform PRIVATE ae::loop)
target_compile_definitions(platform PRIVATE EXPECTED_DEFAULT=EpollPoller EXPECT_KQUEUE)

# A project with an ae of its own, tested against the specification.
cmake_minimum_required(VERSION 4.4)
project(fork LANGUAGES C)
set(CMAKE_C_STANDARD 11)  # as most forks are

add_library(fork_ae STATIC ae.c)

if(PROJECT_IS_TOP_LEVEL)
  find_package(ae-reference 1.0 REQUIRED)
endif()
enable_testing()
ae_add_conformance_test(NAME fork_conforms TARGET fork_ae STRICT KNOWN known-failures.txt)

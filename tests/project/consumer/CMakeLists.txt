# A user's project. It takes ae-reference from AE_GIT_URL if that is set, and otherwise as installed.
cmake_minimum_required(VERSION 4.4)
project(consumer C CXX)

if(AE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(ae-reference GIT_REPOSITORY "${AE_GIT_URL}" GIT_TAG "${AE_GIT_TAG}")
  FetchContent_MakeAvailable(ae-reference)
else()
  find_package(ae-reference 1.0 REQUIRED)
endif()
enable_testing()

function(consumer name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

consumer(timers timers.cpp ae::loop ae::sim)
consumer(c_shared tick.c ae::c)
consumer(c_static tick.c ae::c_static)

if(TARGET ae::resp)
  consumer(parse parse.cpp ae::resp)
endif()
if(TARGET ae::ae-conform)
  ae_add_conformance_test(NAME judged TARGET ae::c STRICT OPTIONS --scenarios 10000)

  # A static ae, over a static allocator that is not position-independent.
  add_library(allocator STATIC allocator.c)
  add_library(own_ae STATIC ae.c)
  target_compile_definitions(own_ae PRIVATE calloc=counted_calloc)
  target_link_libraries(own_ae PRIVATE allocator)
  ae_add_conformance_test(NAME own_ae_judged TARGET own_ae OPTIONS --scenarios 10000)
endif()

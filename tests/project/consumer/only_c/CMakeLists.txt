# A user's project that has only C, and so is linked by the C compiler.
cmake_minimum_required(VERSION 4.4)
project(only_c C)

if(AE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(ae-reference GIT_REPOSITORY "${AE_GIT_URL}" GIT_TAG "${AE_GIT_TAG}")
  FetchContent_MakeAvailable(ae-reference)
else()
  find_package(ae-reference 1.0 REQUIRED)
endif()
enable_testing()

foreach(library c c_static)
  add_executable(${library} ../tick.c)
  target_link_libraries(${library} PRIVATE ae::${library})
  add_test(NAME ${library} COMMAND ${library})
endforeach()

ae_test(pollers_test SOURCES pollers_test.cpp LIBRARIES ae::sim)
ae_test(files_test SOURCES files_test.cpp LIBRARIES ae::sim)

if(NOT LINUX)
  return()
endif()

ae_test(many_connections_test SOURCES many_connections_test.cpp)

ae_test(libc_test SOURCES libc_test.cpp LIBRARIES ae::sim ae_libc)
# That check opens a pipe through the C library, and then writes to it with a raw system call.
target_compile_options(libc_test PRIVATE -fno-sanitize=vptr)

add_executable(against_linux against_linux.cpp tcp_status.cpp)
set_target_properties(against_linux PROPERTIES UNITY_BUILD OFF  # its two headers for TCP clash
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(against_linux PRIVATE ae::sim absl::strings fmt::fmt)
ae_unoptimised(against_linux)
# Sixteen at once, because each mostly sleeps until Linux acknowledges something.
add_test(NAME simulator_against_linux COMMAND sh -c [[seq 1 250 4000 | xargs -P 16 -I{} "$0" {} 250]]
         $<TARGET_FILE:against_linux>)
set_tests_properties(simulator_against_linux PROPERTIES TIMEOUT 300)

# The rest take none of this build's flags: once is enough.
if(AE_INSTRUMENT)
  return()
endif()

# The pollers and RealSystem, compiled against the headers of systems that this one is not.
set(platform_check -std=c++23 -Wall -Wextra -Wconversion -Werror -I${PROJECT_SOURCE_DIR}
                   ${CMAKE_CURRENT_SOURCE_DIR}/platform.cpp)
find_program(AE_ZIG zig HINTS ${PROJECT_SOURCE_DIR}/build/packages/zig-0.15.2/bin)
foreach(platform aarch64-macos x86_64-freebsd x86_64-netbsd)
  add_test(NAME compiles_for_${platform} COMMAND ${AE_ZIG} c++ -target ${platform} ${platform_check}
           -DEXPECTED_DEFAULT=KqueuePoller -c -o ${platform}.o)
  set_tests_properties(compiles_for_${platform} PROPERTIES DISABLED $<NOT:$<BOOL:${AE_ZIG}>>
                       ENVIRONMENT ZIG_GLOBAL_CACHE_DIR=${PROJECT_BINARY_DIR}/zig-cache)
endforeach()

# zig has no headers for illumos, so this is the port.h that was written from its manual.
add_test(NAME compiles_with_event_ports COMMAND ${CMAKE_CXX_COMPILER} ${platform_check}
         -fsyntax-only -DAE_HAVE_EVPORT=1 -I${PROJECT_SOURCE_DIR}/sim_poller/libc/include
         -DEXPECTED_DEFAULT=EvportPoller)

add_test(NAME picks_up_libkqueue COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test
         ${CMAKE_CURRENT_SOURCE_DIR}/libkqueue ${CMAKE_CURRENT_BINARY_DIR}/libkqueue
         --build-generator ${CMAKE_GENERATOR}
         --build-options -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})

# Nothing here is built until run.sh asks for it. The peers' libraries are linked by bare name, so
# that configuring does not need them.
if(NOT LINUX)
  return()
endif()
set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
find_package(nlohmann_json REQUIRED)

add_library(ae_bench_harness STATIC harness.cpp)
target_link_libraries(ae_bench_harness PUBLIC ae_test_support fmt::fmt
                                       PRIVATE nlohmann_json::nlohmann_json)

# ae_benchmark(GROUP SOURCES ... [LIBRARIES ...] [NEEDS targets that it runs ...])
#
# The program bench_GROUP, which `./run bench GROUP` builds and runs.
file(WRITE ${PROJECT_BINARY_DIR}/bench/groups "")
function(ae_benchmark group)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;NEEDS")
  add_executable(bench_${group} ${arg_SOURCES})
  target_link_libraries(bench_${group} PRIVATE ae_bench_harness ${arg_LIBRARIES})
  ae_optimised(bench_${group})
  if(arg_NEEDS)
    add_dependencies(bench_${group} ${arg_NEEDS})
  endif()
  file(APPEND ${PROJECT_BINARY_DIR}/bench/groups "${group}\n")
endfunction()

foreach(trial ours raw libev libevent libuv asio)
  add_executable(trial_${trial} trials/${trial}.cpp)
  ae_optimised(trial_${trial})
  list(APPEND trials trial_${trial})
endforeach()
add_library(trial_classic MODULE trials/classic.cpp)
set_target_properties(trial_classic PROPERTIES PREFIX "" AE_UNINSTRUMENTED ON)
foreach(trial ${trials} trial_classic)
  target_link_libraries(${trial} PRIVATE ae::loop)
endforeach()
target_link_libraries(trial_libev PRIVATE ev)
target_link_libraries(trial_libevent PRIVATE event_core)
target_link_libraries(trial_libuv PRIVATE uv)

ae_benchmark(timers SOURCES timers.cpp NEEDS ${trials} trial_classic ae_c)
ae_benchmark(sockets SOURCES sockets.cpp NEEDS ${trials} trial_classic ae_c)
ae_benchmark(simulation SOURCES simulation.cpp LIBRARIES ae::sim NEEDS ae-conform)
if(TARGET ae_spawn)
  ae_benchmark(spawn SOURCES spawn.cpp LIBRARIES ae::sim nlohmann_json::nlohmann_json
               NEEDS c_server resp-conform)
endif()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/server/CMakeLists.txt)
  add_subdirectory(server)
endif()

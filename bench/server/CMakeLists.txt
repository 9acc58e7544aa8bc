add_executable(floor_server floor_server.cpp)
target_link_libraries(floor_server PRIVATE ae::loop)

add_library(iteration_probe MODULE iteration_probe.cpp)
target_link_libraries(iteration_probe PRIVATE ae::loop ${CMAKE_DL_LIBS})

ae_benchmark(server SOURCES parsing.cpp subject.cpp tables.cpp workloads.cpp
             LIBRARIES ae_resp ae_resp_streams hiredis NEEDS ae-server floor_server iteration_probe)

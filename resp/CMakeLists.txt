# The parser and the reply writer. They need only the standard library and libc.
add_library(ae_resp STATIC buffer.cpp request_reader.cpp)
add_library(ae::resp ALIAS ae_resp)
target_link_libraries(ae_resp PUBLIC ae::loop)

# From bytes to replies, and from a file's bytes to the store, with no I/O.
add_library(ae_resp_commands STATIC store/commands.cpp store/connection.cpp
            store/connection_commands.cpp store/data_commands.cpp store/database.cpp
            store/replay.cpp store/snapshot.cpp)
target_link_libraries(ae_resp_commands PUBLIC ae_resp
                      PRIVATE absl::btree absl::flat_hash_set fmt::fmt)

# The server, in any ae::Environment.
find_package(Threads REQUIRED)
add_library(ae_resp_server STATIC server/append_only_file.cpp server/compaction.cpp
            server/disk_file.cpp server/heap.cpp server/server.cpp)
target_link_libraries(ae_resp_server PUBLIC ae_resp_commands PRIVATE fmt::fmt Threads::Threads)

find_package(CLI11 REQUIRED)
add_executable(ae-server server/data_folder.cpp server/main.cpp)
target_link_libraries(ae-server PRIVATE ae_resp_server CLI11::CLI11 fmt::fmt)
target_compile_definitions(ae-server PRIVATE AE_VERSION="${PROJECT_VERSION}")

# UBSan's check of dynamic types opens a pipe, and so accuses a program that has no descriptor left.
if(AE_INSTRUMENT MATCHES undefined)
  foreach(target ae_resp_server ae-server)
    target_compile_options(${target} PRIVATE -fno-sanitize=vptr)
  endforeach()
endif()

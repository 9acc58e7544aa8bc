# The parser and the reply writer. They need only the standard library.
add_library(ae_resp STATIC request_reader.cpp)
add_library(ae::resp ALIAS ae_resp)
target_link_libraries(ae_resp PUBLIC ae::loop)

# The commands, which do no I/O.
add_library(ae_resp_commands STATIC commands.cpp connection_commands.cpp data_commands.cpp
                                    database.cpp)
target_link_libraries(ae_resp_commands PUBLIC ae_resp
                      PRIVATE absl::btree absl::flat_hash_set fmt::fmt)

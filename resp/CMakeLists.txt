# The parser and the reply writer. They need only the standard library.
add_library(ae_resp STATIC request_reader.cpp)
add_library(ae::resp ALIAS ae_resp)
target_link_libraries(ae_resp PUBLIC ae::loop)

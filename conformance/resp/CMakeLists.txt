add_library(ae_resp_streams STATIC replies.cpp streams.cpp)
target_link_libraries(ae_resp_streams PUBLIC ae::loop fmt::fmt)

add_library(ae_sim STATIC disk.cpp kernel.cpp readiness.cpp streams.cpp)
add_library(ae::sim ALIAS ae_sim)
target_link_libraries(ae_sim PUBLIC ae::loop)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ae_sim STATIC ${sources})
add_library(ae::sim ALIAS ae_sim)
target_link_libraries(ae_sim PUBLIC ae::loop)

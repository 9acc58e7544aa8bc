# Header-only, with the pollers of real_pollers/.
add_library(ae_loop INTERFACE)
add_library(ae::loop ALIAS ae_loop)
target_compile_features(ae_loop INTERFACE cxx_std_20)
target_include_directories(ae_loop INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)

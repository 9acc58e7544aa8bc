# Header-only, with the pollers of real_pollers/.
add_library(ae_loop INTERFACE)
add_library(ae::loop ALIAS ae_loop)
# The installed headers stay within C++20, in which programs for release 1.0 are built.
target_compile_features(ae_loop INTERFACE cxx_std_20)
target_include_directories(ae_loop INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)

add_library(ae_test_support STATIC programs.cpp servers.cpp)
target_link_libraries(ae_test_support PUBLIC ae::loop PRIVATE absl::strings)
target_compile_definitions(ae_test_support PUBLIC AE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
                                                  AE_BUILD_FOLDER="${PROJECT_BINARY_DIR}")

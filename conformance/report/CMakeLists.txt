add_library(ae_reports STATIC judge_options.cpp machine_reports.cpp report.cpp text_report.cpp)
target_link_libraries(ae_reports PUBLIC ae_properties absl::strings CLI11::CLI11
                                 PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)
target_compile_definitions(ae_reports PUBLIC AE_VERSION="${PROJECT_VERSION}")

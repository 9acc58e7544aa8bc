find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)

add_subdirectory(report)
add_subdirectory(ae)
add_subdirectory(resp)

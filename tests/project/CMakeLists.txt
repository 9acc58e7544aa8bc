ae_test(project_test SOURCES docs_test.cpp layout_test.cpp LIBRARIES absl::strings)

# A package is made from a plain build.
if(PROJECT_IS_TOP_LEVEL AND NOT AE_INSTRUMENT)
  add_test(NAME package_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh ${PROJECT_BINARY_DIR})
  add_test(NAME run_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_test.sh)
endif()

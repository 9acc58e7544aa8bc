ae_test(fuzz_kit_test SOURCES replies_test.cpp requests_test.cpp LIBRARIES ae::fuzz ae::resp)

# These take none of this build's flags: once is enough.
if(NOT AE_INSTRUMENT)
  add_test(NAME fuzz_kit_without_cmake COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/without_cmake.sh
           ${CMAKE_CXX_COMPILER})
  add_test(NAME fuzz_kit_from_rust COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/from_rust.sh
           $<TARGET_FILE_DIR:ae_fuzz>)
  set_tests_properties(fuzz_kit_from_rust PROPERTIES SKIP_RETURN_CODE 77)
endif()

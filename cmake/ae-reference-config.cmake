include("${CMAKE_CURRENT_LIST_DIR}/ae-reference-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ae_conformance.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ae_fuzz.cmake" OPTIONAL)

# Only the property suite needs other packages, so only those who ask for it have to have them.
if(ae-reference_FIND_REQUIRED_properties)
  if(NOT EXISTS "${CMAKE_CURRENT_LIST_DIR}/ae-reference-properties.cmake")
    set(ae-reference_NOT_FOUND_MESSAGE
        "it was installed without the property suite. Build it with -DAE_BUILD_PROPERTIES=ON")
    set(ae-reference_FOUND FALSE)
    return()
  endif()
  include(CMakeFindDependencyMacro)
  find_dependency(Threads)
  find_dependency(fmt)
  find_dependency(GTest)
  find_dependency(rapidcheck)
  include("${CMAKE_CURRENT_LIST_DIR}/ae-reference-properties.cmake")
endif()

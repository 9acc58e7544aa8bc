# What is installed needs only the standard library, so there is nothing else to find.
include("${CMAKE_CURRENT_LIST_DIR}/ae-reference-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ae_conformance.cmake")

# How this project's own targets are compiled. None of it reaches a project that embeds us.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "This needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "docs/install.md says how to get it.")
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# g++'s plain -Wshadow also objects to scoped enumerators, which can shadow nothing.
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion
                    $<IF:$<CXX_COMPILER_ID:GNU>,-Wshadow=local,-Wshadow>)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The same layout as when installed: ae-conform finds its agent at ../libexec.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Code that is loaded into other people's programs cannot bring a sanitizer's runtime with it, so
# such targets set the property AE_UNINSTRUMENTED.
set(AE_INSTRUMENT "" CACHE STRING "Sanitizer or coverage flags, as a list")
set(instrumented "$<NOT:$<BOOL:$<TARGET_PROPERTY:AE_UNINSTRUMENTED>>>")
add_compile_options("$<${instrumented}:${AE_INSTRUMENT}>")
add_link_options("$<${instrumented}:${AE_INSTRUMENT}>")

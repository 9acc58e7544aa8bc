# libae is loaded by ae-conform into a plain process, so the shared one is never instrumented.
add_library(ae_c SHARED libae.cpp)
set_target_properties(ae_c PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      AE_UNINSTRUMENTED ON)
add_library(ae_c_static STATIC libae.cpp)

foreach(library c c_static)
  add_library(ae::${library} ALIAS ae_${library})
  set_target_properties(ae_${library} PROPERTIES OUTPUT_NAME ae)
  target_link_libraries(ae_${library} PRIVATE ae::loop)
  target_include_directories(ae_${library} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
endforeach()

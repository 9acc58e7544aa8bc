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
  # Other threads may be changing the file table, so a debug build's checks of it would misfire.
  target_compile_definitions(ae_${library} PRIVATE NDEBUG)
endforeach()

# What this C++ compiler links and the C compiler does not: libstdc++ or libc++, and libm.
set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_ITEM runtime ${CMAKE_C_IMPLICIT_LINK_LIBRARIES} gcc_s)
list(REMOVE_DUPLICATES runtime)
set_target_properties(ae_c_static PROPERTIES AE_CXX_RUNTIME "${runtime}")
foreach(library IN LISTS runtime)
  target_link_libraries(ae_c_static INTERFACE $<$<NOT:$<LINK_LANGUAGE:CXX>>:${library}>)
endforeach()

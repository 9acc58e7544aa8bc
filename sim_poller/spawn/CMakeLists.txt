# Spawning: the guest library that is preloaded into a program, and the runner's half, which carries
# a copy of it and becomes part of ae::sim.
file(GLOB guest_sources CONFIGURE_DEPENDS ../libc/guest/*.cpp)
add_library(ae_guest MODULE ${guest_sources} ../libc/entry_points.cpp)
target_include_directories(ae_guest PRIVATE ${PROJECT_SOURCE_DIR})
# It must bring nothing into the program: no C++ library and no sanitizer, whatever the build's flags.
target_compile_options(ae_guest PRIVATE -fno-exceptions -fno-sanitize=all -fcf-protection=none
                                        -U_GLIBCXX_ASSERTIONS -g0)
target_link_options(ae_guest PRIVATE -fno-sanitize=all -static-libgcc LINKER:--as-needed
                    LINKER:-z,initfirst LINKER:-z,now LINKER:-Bsymbolic LINKER:--exclude-libs,ALL)
set(guest_file ${CMAKE_CURRENT_BINARY_DIR}/guest.so)
set_target_properties(ae_guest PROPERTIES PREFIX "" OUTPUT_NAME guest AE_UNINSTRUMENTED ON
                      LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}>)
configure_file(guest_image.cpp.in guest_image.cpp @ONLY)
set(guest_image ${CMAKE_CURRENT_BINARY_DIR}/guest_image.cpp)
set_source_files_properties(${guest_image} PROPERTIES OBJECT_DEPENDS ${guest_file}
                            SKIP_UNITY_BUILD_INCLUSION ON)

# The names of Linux's calls, for saying which one is not simulated.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -E -dM -x c++ -include sys/syscall.h /dev/null
                OUTPUT_VARIABLE macros)
string(REGEX MATCHALL "__NR_[a-z0-9_]+ [0-9]+" calls "${macros}")
list(TRANSFORM calls REPLACE "__NR_(.+) (.+)" "{\\2, \"\\1\"},\n")
list(JOIN calls "" calls)
file(CONFIGURE OUTPUT call_names.inc CONTENT "${calls}")

file(GLOB spawn_sources CONFIGURE_DEPENDS *.cpp)
add_library(ae_spawn OBJECT ${spawn_sources} ${guest_image})
target_include_directories(ae_spawn PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(ae_spawn PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(ae_spawn ae_guest)
target_link_libraries(ae_sim PRIVATE $<BUILD_INTERFACE:ae_spawn>)

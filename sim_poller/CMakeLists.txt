file(GLOB kernel_sources CONFIGURE_DEPENDS kernel/*.cpp)
file(GLOB runner_sources CONFIGURE_DEPENDS runner/*.cpp)
file(GLOB text_sources CONFIGURE_DEPENDS text/*.cpp)
add_library(ae_sim STATIC ${kernel_sources} ${runner_sources} ${text_sources})
add_library(ae::sim ALIAS ae_sim)
target_link_libraries(ae_sim PUBLIC ae::loop)

# The files of each part share heavy headers, and every project that embeds us compiles them.
set_target_properties(ae_sim PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${kernel_sources} PROPERTIES UNITY_GROUP kernel)
set_source_files_properties(${runner_sources} PROPERTIES UNITY_GROUP runner)
set_source_files_properties(runner/fiber.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Elsewhere the simulator has all but Simulation::spawn.
include(CheckSymbolExists)
check_symbol_exists(PR_SET_SYSCALL_USER_DISPATCH sys/prctl.h AE_HAVE_SYSCALL_DISPATCH)
if(AE_HAVE_SYSCALL_DISPATCH AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_subdirectory(spawn)
endif()

# Linking this compiles the libc layer into a preloaded library that has a kernel of its own.
add_library(ae_libc INTERFACE)
target_sources(ae_libc INTERFACE libc/entry_points.cpp libc/libc_calls.cpp libc/foreign_queues.cpp)
target_link_libraries(ae_libc INTERFACE ${CMAKE_DL_LIBS})

find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_library(AE_DWARF_LIBRARY dw REQUIRED)
find_library(AE_ELF_LIBRARY elf REQUIRED)
set(agent_folder libexec/ae-conform)

add_library(ae_agent MODULE agent/agent.cpp agent/arena.cpp agent/crash.cpp agent/heap.cpp
                            agent/loading.cpp agent/worker.cpp)
if(AE_INSTRUMENT)
  # The agent cannot be instrumented, so it gets plain copies of what it needs.
  foreach(library ae_interpreter ae_sim)
    get_target_property(folder ${library} SOURCE_DIR)
    get_target_property(sources ${library} SOURCES)
    list(FILTER sources EXCLUDE REGEX "/(runner|text)/")
    list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
    target_sources(ae_agent PRIVATE ${sources})
  endforeach()
  target_link_libraries(ae_agent PRIVATE ae::loop)
else()
  target_link_libraries(ae_agent PRIVATE ae_interpreter)
endif()
# It exports the C library's calls and nothing else, whatever C++ library the subject has.
target_link_options(ae_agent PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
# Its own allocations stay out of the heap that it gives the subject.
target_link_options(ae_agent PRIVATE LINKER:--wrap=malloc,--wrap=realloc,--wrap=free)
set_source_files_properties(agent/heap.cpp PROPERTIES COMPILE_OPTIONS -fno-builtin)
target_link_libraries(ae_agent PRIVATE ae_libc)
set_target_properties(ae_agent PROPERTIES PREFIX "" OUTPUT_NAME agent AE_UNINSTRUMENTED ON
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${agent_folder})

add_executable(ae_host agent/host.cpp)
set_target_properties(ae_host PROPERTIES OUTPUT_NAME host AE_UNINSTRUMENTED ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${agent_folder})

# For building a fork's BSD and Solaris backends.
foreach(header sys/event.h port.h)
  configure_file(${PROJECT_SOURCE_DIR}/sim_poller/libc/include/${header}
                 ${PROJECT_BINARY_DIR}/${agent_folder}/include/${header} COPYONLY)
endforeach()

add_library(ae_conformance STATIC agent_process.cpp assessment.cpp foreign_subject.cpp watchdog.cpp
            binary.cpp command.cpp evidence.cpp received_traces.cpp scratch_space.cpp target.cpp
            inspection/debug_info.cpp inspection/dependencies.cpp inspection/elf_file.cpp
            inspection/function_names.cpp inspection/shapes.cpp
            reproduce/c_program.cpp reproduce/helpers.cpp
            source/backend_choice.cpp source/build.cpp source/compile_commands.cpp
            source/compiler.cpp source/definitions.cpp source/project.cpp source/stand_ins.cpp)
target_link_libraries(ae_conformance PUBLIC ae_reports
                      PRIVATE ${AE_DWARF_LIBRARY} ${AE_ELF_LIBRARY} OpenSSL::Crypto
                              nlohmann_json::nlohmann_json)
target_compile_definitions(ae_conformance PRIVATE AE_AGENT_FOLDER="../${agent_folder}")
add_dependencies(ae_conformance ae_agent ae_host ae_libae)

# The reference as a foreign subject, whose heap and descriptors can be seen.
add_custom_target(ae_libae COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:ae_c>
                  ${PROJECT_BINARY_DIR}/${agent_folder}/reference.so)
add_dependencies(ae_libae ae_c ae_agent)

add_executable(ae-conform ae_conform.cpp)
add_executable(ae::ae-conform ALIAS ae-conform)
target_link_libraries(ae-conform PRIVATE ae_conformance)

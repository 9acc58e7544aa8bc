# cmake --install, and CPack. Every path in what is installed is relative, so it can be moved.
if(POLICY CMP0177)
  cmake_policy(SET CMP0177 NEW)  # bin/../libexec means libexec
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/ae-reference)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/ae-reference)

set(libraries loop sim c c_static)
install(DIRECTORY ae real_pollers sim_poller c_api/include/ DESTINATION ${headers}
        FILES_MATCHING REGEX "\\.h(pp)?$")

if(TARGET ae-conform)
  list(APPEND libraries resp)
  install(FILES resp/buffer.hpp resp/output.hpp resp/reply_writer.hpp resp/request_reader.hpp
                resp/words.hpp DESTINATION ${headers}/resp)
  install(TARGETS ae-conform ae-server resp-conform EXPORT targets)
  install(TARGETS ae_agent ae_host DESTINATION ${CMAKE_INSTALL_BINDIR}/../libexec/ae-conform)
  install(FILES $<TARGET_FILE:ae_c> RENAME reference.so
          DESTINATION ${CMAKE_INSTALL_BINDIR}/../libexec/ae-conform)
  install(DIRECTORY sim_poller/libc/include DESTINATION ${CMAKE_INSTALL_BINDIR}/../libexec/ae-conform)
endif()

if(TARGET ae_fuzz)
  list(APPEND libraries fuzz fuzz_replay)
  include(fuzz/kit/install.cmake)
endif()

foreach(name IN LISTS libraries)
  set_target_properties(ae_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ae_${name} EXPORT targets INCLUDES DESTINATION ${headers})
endforeach()

# Apart from the rest, because it alone needs other packages. Its one public header is
# properties/properties.hpp, and its one public target ae::properties.
if(TARGET ae_whole_suite)
  set_target_properties(ae_whole_suite PROPERTIES EXPORT_NAME properties)
  install(TARGETS ae_whole_suite ae_suite ae_properties ae_interpreter EXPORT properties)
  install(EXPORT properties NAMESPACE ae:: FILE ae-reference-properties.cmake DESTINATION ${package})
  install(DIRECTORY properties ${PROJECT_BINARY_DIR}/generated/properties DESTINATION ${headers}
          FILES_MATCHING PATTERN "*.hpp")
endif()

install(EXPORT targets NAMESPACE ae:: FILE ae-reference-targets.cmake DESTINATION ${package})
write_basic_package_version_file(ae-reference-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/ae-reference-config.cmake cmake/ae_conformance.cmake
              ${PROJECT_BINARY_DIR}/ae-reference-config-version.cmake DESTINATION ${package})

file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_target_property(pc_runtime ae_c_static AE_CXX_RUNTIME)
list(TRANSFORM pc_runtime PREPEND -l REGEX "^[^/-]")
list(JOIN pc_runtime " " pc_runtime)
# The loader does not search a private prefix. A distribution, which has no use for this, says so.
if(NOT CMAKE_SKIP_RPATH AND NOT CMAKE_SKIP_INSTALL_RPATH)
  set(pc_run_path [[-Wl,-rpath,${libdir}]])
endif()
configure_file(cmake/ae.pc.in ae.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ae.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES SPEC.md README.md CHANGELOG.md CITATION.cff LICENSE TYPE DOC)
install(FILES resp/SPEC.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/resp)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
include(CPack)

# ae_add_conformance_test(NAME name TARGET target [KNOWN file] [STRICT] [OPTIONS option...])
#
# Adds a CTest test that runs `ae-conform check` on the ae in TARGET, which may be an executable or
# a shared, module, static or object library. It writes NAME.json and NAME.xml (JUnit) into the
# current binary folder. docs/ci.md has the details.
function(ae_add_conformance_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg STRICT "NAME;TARGET;KNOWN" OPTIONS)
  if(NOT arg_NAME OR NOT arg_TARGET OR arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: ae_add_conformance_test(NAME name TARGET target "
                        "[KNOWN file] [STRICT] [OPTIONS option...])")
  endif()
  if(NOT TARGET ${arg_TARGET})
    message(FATAL_ERROR "ae_add_conformance_test: there is no target ${arg_TARGET}. Define it first")
  endif()
  if(NOT TARGET ae::ae-conform)
    message(FATAL_ERROR "ae_add_conformance_test needs ae-conform: build ae-reference on Linux, "
                        "with AE_BUILD_TOOLS on")
  endif()

  get_target_property(subject ${arg_TARGET} ALIASED_TARGET)
  if(NOT subject)
    set(subject ${arg_TARGET})
  endif()
  get_target_property(type ${subject} TYPE)
  if(type STREQUAL "EXECUTABLE")
    set_target_properties(${subject} PROPERTIES ENABLE_EXPORTS ON)
  elseif(NOT type MATCHES "^(SHARED|MODULE)_LIBRARY$")
    _ae_wrap_in_module(${arg_NAME}_subject ${subject})
    set(subject ${arg_NAME}_subject)
  endif()

  if(arg_KNOWN)
    get_filename_component(known "${arg_KNOWN}" ABSOLUTE)
    list(APPEND arg_OPTIONS --known "${known}")
  endif()
  if(arg_STRICT)
    list(APPEND arg_OPTIONS --strict)
  endif()
  add_test(NAME ${arg_NAME} COMMAND ae::ae-conform check $<TARGET_FILE:${subject}>
           --json ${arg_NAME}.json --junit ${arg_NAME}.xml ${arg_OPTIONS})
endfunction()

# Also the static libraries that it links, such as an allocator.
function(_ae_make_position_independent library)
  if(NOT TARGET "${library}" OR library IN_LIST ARGN)
    return()
  endif()
  get_property(real TARGET ${library} PROPERTY ALIASED_TARGET)
  if(NOT real)
    set(real ${library})
  endif()
  set_target_properties(${real} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  get_property(private TARGET ${real} PROPERTY LINK_LIBRARIES)
  get_property(public TARGET ${real} PROPERTY INTERFACE_LINK_LIBRARIES)
  foreach(dependency IN LISTS private public)
    _ae_make_position_independent("${dependency}" ${library} ${ARGN})
  endforeach()
endfunction()

# Links the members of `library` that define ae's functions, and what they need, into a module.
function(_ae_wrap_in_module module library)
  _ae_make_position_independent(${library})
  set(empty ${CMAKE_CURRENT_BINARY_DIR}/${module}.cpp)
  if(CMAKE_C_COMPILER_LOADED)
    set(empty ${CMAKE_CURRENT_BINARY_DIR}/${module}.c)
  endif()
  file(GENERATE OUTPUT ${empty} CONTENT "typedef int a_module_needs_a_source;\n")
  add_library(${module} MODULE ${empty})
  target_link_libraries(${module} PRIVATE ${library})
  foreach(name CreateEventLoop DeleteEventLoop GetSetSize ResizeSetSize CreateFileEvent
          DeleteFileEvent GetFileEvents GetFileClientData CreateTimeEvent DeleteTimeEvent
          ProcessEvents Main Stop SetBeforeSleepProc SetAfterSleepProc SetDontWait Wait GetApiName)
    target_link_options(${module} PRIVATE LINKER:--undefined=ae${name})
  endforeach()
endfunction()

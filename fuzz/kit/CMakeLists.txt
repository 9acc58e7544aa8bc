# The kit for other people's parsers. It needs only the standard library and glibc.
add_library(ae_fuzz STATIC c_interface.cpp entry_point.cpp fingerprints.cpp harness.cpp oracles.cpp
            owed.cpp parsed.cpp reply_generator.cpp stream.cpp)
add_library(ae::fuzz ALIAS ae_fuzz)
target_link_libraries(ae_fuzz PUBLIC ae::loop)
set_target_properties(ae_fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(entry_point.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A project in C alone needs the C++ runtime named, as it does for libae.
get_target_property(runtime ae_c_static AE_CXX_RUNTIME)
list(TRANSFORM runtime REPLACE ".+" "$<$<NOT:$<LINK_LANGUAGE:CXX>>:\\0>")
target_link_libraries(ae_fuzz INTERFACE ${runtime})

# A `main` in place of an engine's.
add_library(ae_fuzz_replay STATIC replay.cpp)
add_library(ae::fuzz_replay ALIAS ae_fuzz_replay)
target_link_libraries(ae_fuzz_replay PUBLIC ae::fuzz)

set(AE_FUZZ_DIR ${PROJECT_SOURCE_DIR}/fuzz CACHE INTERNAL "Where the kit's corpus and dictionaries are")

# Included by cmake/install.cmake, which installs the kit's libraries with the others.
install(FILES fuzz/ae_fuzz.h fuzz/harness.hpp fuzz/parser_oracles.hpp DESTINATION ${headers}/fuzz)
install(FILES fuzz/kit/claims.hpp fuzz/kit/parsed.hpp fuzz/kit/stream.hpp
        DESTINATION ${headers}/fuzz/kit)

set(fuzz_data ${CMAKE_INSTALL_DATADIR}/ae-reference/fuzz)
install(DIRECTORY fuzz/corpus/parser fuzz/corpus/replies DESTINATION ${fuzz_data}/corpus)
install(FILES fuzz/dictionaries/resp.dict fuzz/dictionaries/replies.dict
        DESTINATION ${fuzz_data}/dictionaries)

file(RELATIVE_PATH package_to_fuzz_data ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/ae-reference
     ${CMAKE_INSTALL_FULL_DATADIR}/ae-reference/fuzz)
file(CONFIGURE OUTPUT ae_fuzz.cmake @ONLY CONTENT [[
get_filename_component(AE_FUZZ_DIR "${CMAKE_CURRENT_LIST_DIR}/@package_to_fuzz_data@" ABSOLUTE)
]])
install(FILES ${PROJECT_BINARY_DIR}/ae_fuzz.cmake DESTINATION ${package})

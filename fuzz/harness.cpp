// The whole kit as one file to compile, for a build that does not link the library: one without
// CMake, or one in which all the code has to be instrumented, as under MemorySanitizer.
#include "fuzz/kit/harness.cpp"
#include "fuzz/kit/c_interface.cpp"
#include "fuzz/kit/entry_point.cpp"
#include "fuzz/kit/fingerprints.cpp"
#include "fuzz/kit/oracles.cpp"
#include "fuzz/kit/owed.cpp"
#include "fuzz/kit/parsed.cpp"
#include "fuzz/kit/reply_generator.cpp"
#include "fuzz/kit/stream.cpp"

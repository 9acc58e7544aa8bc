// A file of its own, so that the linker leaves it out of a program that has its own entry point.
#include "fuzz/harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ae::fuzz::test_one({reinterpret_cast<const char*>(data), size});
  return 0;
}

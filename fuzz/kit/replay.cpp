// Stands in for a fuzzing engine: runs each file named, and each file in each folder named.
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <span>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main(int argc, char** argv) {
  namespace fs = std::filesystem;
  std::set<fs::path> inputs;
  for (const char* name : std::span{argv + 1, argv + argc}) {
    if (fs::is_directory(name)) {
      inputs.insert(fs::directory_iterator{name}, {});
    } else {
      inputs.insert(name);
    }
  }
  if (inputs.empty()) {
    std::fprintf(stderr, "No inputs. Usage: %s FILE_OR_FOLDER...\n", argv[0]);
    return 2;
  }
  for (const fs::path& input : inputs) {
    std::ifstream file{input, std::ios::binary};
    if (!file) {
      std::perror(input.c_str());
      return 2;
    }
    std::fprintf(stderr, "%s\n", input.c_str());
    std::vector<std::uint8_t> bytes{std::istreambuf_iterator<char>{file}, {}};
    bytes.reserve(1);  // an engine never passes a null pointer
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
}

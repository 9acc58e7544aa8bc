#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace ae::conformance {

// What we need to know of an executable, a shared library or an object file.
struct ElfFile {
  enum class Kind : std::uint8_t { other, object, library, program, static_program };

  struct Definition {
    std::uint64_t address;
    bool is_function;
    bool is_local;  // so the compiler was free to change how it is called
  };

  struct Import {
    std::size_t position;  // of its entry, in the file
    bool is_thread_local;
  };

  explicit ElfFile(const std::filesystem::path& path);

  // Whether other files could link with this definition.
  [[nodiscard]] bool offers(const std::string& symbol) const;

  Kind kind = Kind::other;
  int machine = 0;
  std::map<std::string, Definition> definitions;
  std::map<std::string, Import> imports;
};

}  // namespace ae::conformance

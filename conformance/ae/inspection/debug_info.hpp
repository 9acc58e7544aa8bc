#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct Dwfl;
struct Dwfl_Module;

namespace ae::conformance {

// A C type, as far as it matters to a call.
struct Type {
  enum class Kind : std::uint8_t {
    nothing,
    boolean,
    integer,
    long_integer,
    pointer,
    pointer_to_integer,
    callback,
    other
  };

  Kind kind = Kind::nothing;
  std::vector<Type> parameters{};  // of a callback
  Kind result = Kind::nothing;     // likewise
};

struct Member {
  std::size_t offset;
  Type::Kind kind;
};

struct Prototype {
  Type result;
  std::vector<Type> parameters;
  std::map<std::string, Member> members;  // of the struct that the first parameter points to
};

struct SourceLine {
  std::string function;
  std::filesystem::path file;  // empty without debug information
  int line = 0;
};

// What a binary's debug information says of the addresses in that file.
class DebugInfo {
 public:
  explicit DebugInfo(const std::filesystem::path& binary);

  [[nodiscard]] std::optional<Prototype> function_at(std::uint64_t address) const;

  // The innermost first: there are several where calls were inlined.
  [[nodiscard]] std::vector<SourceLine> lines_at(std::uint64_t address) const;

 private:
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
};

}  // namespace ae::conformance

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ae::conformance {

struct Definition {
  enum class Kind : std::uint8_t {
    function,
    variable,
    plain_variable,  // with no initializer, which in C makes it zero
    zero_variable
  };

  std::string name;
  Kind kind;
};

// What a C or C++ source seems to define for other files. This reads the text without
// preprocessing it, so it says which files are worth compiling, and the compiler has the last word.
std::vector<Definition> definitions_in(std::string_view source);

// The identifiers in any text, comments and strings included.
std::vector<std::string_view> words_in(std::string_view text);

}  // namespace ae::conformance

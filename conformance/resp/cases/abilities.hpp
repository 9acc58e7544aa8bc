#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>

namespace ae::conformance {

// How a server can be made to send a word back. The cases about the wire need nothing else.
enum class Mirror : std::uint8_t { echo, ping, set_and_get };

// What a server was found to have. Cases are chosen and written to suit it.
struct Abilities {
  std::string name{};  // and version, if it tells
  std::set<std::string> lacking{};
  std::set<std::string> unasked{};  // commands that --wire-only does without
  Mirror mirror = Mirror::echo;
  std::size_t databases = 1;
  bool is_cluster = false;
  bool can_be_emptied = false;  // it is disposable, and has a flush that works

  [[nodiscard]] bool has(const std::string& command) const {
    return !lacking.contains(command) && !unasked.contains(command);
  }
};

}  // namespace ae::conformance

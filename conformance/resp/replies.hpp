#pragma once

#include <string_view>
#include <vector>

namespace ae::conformance {

// What a server sent, in RESP2 or RESP3. It shares no code with the reply writer.
struct Replies {
  std::vector<std::string_view> whole;     // each complete reply
  std::vector<std::string_view> elements;  // each scalar and each aggregate's header, in order
  std::string_view rest;                   // what follows the last element
  bool malformed = false;                  // whether `rest` can never become one
};

Replies split_replies(std::string_view bytes);

}  // namespace ae::conformance

#pragma once

#include <cstdint>
#include <string_view>

#include "fuzz/kit/claims.hpp"
#include "fuzz/kit/parsed.hpp"

// The kit's own reading of a stream, which shares nothing with any parser that it judges.
namespace ae::fuzz {

enum class Messages : std::uint8_t { requests, replies };

// What a parser has to make of a stream: the values of its messages, up to the first that is
// unfinished, beyond the claims, or of a form on which sound parsers differ.
struct Owed {
  Parsed values;
  bool is_all = false;  // nothing follows them

  void work_out(std::string_view bytes, Messages messages, const Claims& claims);
};

// Whether a parser with these claims reads replies of that type.
bool reads(const Claims& claims, Type type);

// Fails, with the cause, if `lacks` or `merges` is mistaken.
void require_sensible(const Claims& claims);

}  // namespace ae::fuzz

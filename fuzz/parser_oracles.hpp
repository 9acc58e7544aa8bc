#pragma once

#include <concepts>
#include <functional>
#include <optional>  // which adapters copied from the example use
#include <string_view>
#include <vector>

#include "fuzz/harness.hpp"
#include "fuzz/kit/claims.hpp"
#include "fuzz/kit/parsed.hpp"
#include "fuzz/kit/stream.hpp"

// What must hold of any parser of RESP requests or replies. This is the fuzz kit's header for C++,
// and docs/fuzz-kit.md is its manual. A check returns if all is well, and otherwise prints the
// finding and aborts. Only one may run at a time, since it watches the heap of the whole process.
namespace ae::fuzz {

// Makes a new parser, and gives it `stream.next()` until that is empty.
using ParseStream = std::function<void(Stream& stream)>;

void check_requests(const ParseStream& parse, std::string_view input, const Claims& claims = {});
void check_replies(const ParseStream& parse, std::string_view input, const Claims& claims = {});

// One connection's parser. The bytes are gone once `feed` returns.
template <class A>
concept ParserAdapter =
    std::default_initializable<A> &&
    requires(A adapter, std::string_view bytes, Parsed& parsed) { adapter.feed(bytes, parsed); };

template <ParserAdapter A>
void feed_new(Stream& stream) {
  A adapter;
  for (std::string_view piece; !(piece = stream.next()).empty();) {
    adapter.feed(piece, stream.parsed());
  }
}

template <ParserAdapter A>
void check_parser(std::string_view input, const Claims& claims = {}) {
  check_requests(feed_new<A>, input, claims);
}

template <ParserAdapter A>
void check_reply_parser(std::string_view input, const Claims& claims = {}) {
  check_replies(feed_new<A>, input, claims);
}

// Any bytes at all, as the words of a request.
std::vector<std::string_view> as_words(std::string_view bytes);

}  // namespace ae::fuzz

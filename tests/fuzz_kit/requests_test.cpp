// The kit's oracles for request parsers, through C++ and through C.
#include <gtest/gtest.h>

#include "fuzz/ae_fuzz.h"
#include "fuzz/parser_oracles.hpp"
#include "resp/request_reader.hpp"

namespace ae::test {
namespace {

constexpr const char* wrong_words = "a well-formed request does not parse";

// Right, except that it refuses words above 5,000 bytes and requests above 100 words.
struct Limited {
  resp::RequestReader reader;

  void feed(std::string_view bytes, fuzz::Parsed& parsed) {
    for (resp::Batch batch; reader.read(bytes, batch, {.bulk_bytes = 5000});) {
      for (const resp::Request words : batch) {
        if (words.size() > 100) return parsed.error("too many words");
        parsed.request(words);
      }
    }
    if (reader.error()) parsed.error(reader.error()->message());
  }
};

TEST(RequestOracles, CatchAParserThatRefusesLargeRequests) {
  fuzz::check_parser<Limited>("SET k {5000}v");
  fuzz::check_parser<Limited>("DEL{99} k");
  EXPECT_DEATH(fuzz::check_parser<Limited>("SET k {5001}v"), wrong_words);
  EXPECT_DEATH(fuzz::check_parser<Limited>("DEL{100} k"), wrong_words);
}

TEST(RequestOracles, GoUpToTheClaimedLimitsAndNoFurther) {
  const char* large = "SET {9000}v{200} k";
  fuzz::check_parser<Limited>(large, {.longest_string = 5000, .most_elements = 100});
  fuzz::check_parser<Limited>(large, {.longest_message = 500});
  EXPECT_DEATH(fuzz::check_parser<Limited>(large, {.longest_string = 5001, .most_elements = 100}),
               wrong_words);
  EXPECT_DEATH(fuzz::check_parser<Limited>(large, {.longest_string = 5000, .most_elements = 101}),
               wrong_words);
}

// It takes any stream for a request of one word, which is the whole stream.
void swallow(fuzz::Stream& stream) {
  std::string all;
  for (std::string_view piece; !(piece = stream.next()).empty();) all += piece;
  stream.parsed().request(std::array{all});
}

TEST(RequestOracles, CatchARequestThatChangesWhenWrittenOut) {
  EXPECT_DEATH(fuzz::check_requests(swallow, "PING", {.oracles = {.values = false}}), "round_trip");
  fuzz::check_requests(swallow, "PING", {.oracles = {.values = false, .round_trip = false}});
}

TEST(RequestOracles, CatchAPointerThatIsKept) {
  const auto keep = [](fuzz::Stream& stream) {
    std::vector<std::string_view> pieces;
    for (std::string_view piece; !(piece = stream.next()).empty();) pieces.push_back(piece);
    stream.parsed().request(pieces);
  };
  EXPECT_DEATH(fuzz::check_requests(keep, "*1\r\n$1\r\nk\r\n"), "use-after-poison|xdd");
}

TEST(Expansion, RepeatsAByteOrATextWithinItsAllowance) {
  EXPECT_EQ(fuzz::expanded("a{3}b{2:*1\r\n}{0:x}c", 11), "abbb*1\r\n*1\r\nc");
  EXPECT_EQ(fuzz::expanded("{3}:{3:ab}{2}(", 5), ":::{3:ab}((");
  for (const char* plain : {"{", "{2}", "{2:ab", "{:a}", "{-1}a", "{2:}", "{2:6bytes}"}) {
    EXPECT_EQ(fuzz::expanded(plain, 10), plain);
  }
}

void parse_through_c(ae_fuzz_stream* stream) {
  Limited limited;
  fuzz::Parsed parsed;
  const char* bytes = nullptr;
  while (const std::size_t size = parsed.failed() ? 0 : ae_fuzz_next(stream, &bytes)) {
    limited.feed({bytes, size}, parsed);
  }
  for (std::string_view records = parsed.records(); !records.empty();) {
    const auto [type, count, text] = fuzz::Parsed::take_element(records);
    type == fuzz::Type::array ? ae_fuzz_aggregate(stream, '*', count)
                              : ae_fuzz_string(stream, '$', text.data(), text.size());
  }
  if (parsed.failed()) ae_fuzz_error(stream, parsed.error().data(), parsed.error().size());
}

TEST(CInterface, TakesClaimsWithZeroForTheDefault) {
  const auto check = [](const ae_fuzz_claims* claims) {
    const auto input = fuzz::bytes_of("SET k {5001}v");
    ae_fuzz_check_requests(parse_through_c, input.data(), input.size(), claims);
  };
  ae_fuzz_claims claims{};
  EXPECT_DEATH(check(nullptr), wrong_words);
  EXPECT_DEATH(check(&claims), wrong_words);
  claims.oracles_off = AE_FUZZ_VALUES;
  check(&claims);
  claims = {};
  claims.longest_string = 5000;
  check(&claims);
  claims.protocols = 4;
  EXPECT_DEATH(check(&claims), "`protocols` may be only");
}

}  // namespace
}  // namespace ae::test

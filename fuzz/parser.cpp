// The input is one connection's bytes. Our parser is held to the oracles that any parser is, and
// what the reply writer makes of the same bytes is read back by an independent reader.
#include "conformance/resp/replies.hpp"
#include "conformance/resp/streams.hpp"
#include "fuzz/parser_oracles.hpp"
#include "fuzz/requests.hpp"
#include "resp/reply_writer.hpp"
#include "resp/request_reader.hpp"

namespace ae::fuzz {
namespace {

template <resp::RequestLimits limits>
struct Reader {
  resp::RequestReader reader;
  resp::Batch batch{};

  void feed(std::string_view bytes, Parsed& parsed) {
    while (reader.read(bytes, batch, limits)) {
      for (const resp::Request request : batch) parsed.request(request);
    }
    if (reader.error()) parsed.error(reader.error()->message());
  }
};

using Default = Reader<resp::RequestLimits{}>;
using Tight =
    Reader<resp::RequestLimits{.bulk_bytes = 20, .request_bytes = 60, .allows_inline = false}>;

// Tight refuses most requests. What matters is that it does so however they are split.
constexpr Claims only_consistent{.oracles = {.values = false, .round_trip = false}};

void require_both_forms_round_trip(const std::vector<std::string_view>& words) {
  Parsed expected;
  expected.request(words);
  Parsed unquoted;
  Default{}.feed(conformance::as_inline({words.begin(), words.end()}), unquoted);
  require(!unquoted.failed(), "a quoted inline request is refused");
  require_same(expected.records(), unquoted.records(),
               "a quoted inline request does not parse as its words");
  resp::Buffer written;
  resp::ReplyWriter{written}.request(words);
  require_same(expected.wire(), written.view(), "the writer misspells a request");
}

// Whatever the text, it makes exactly the replies intended; under a limit, a prefix of them.
void require_text_cannot_forge_replies(std::string_view text, resp::Protocol protocol) {
  const auto write = [&](std::size_t limit) {
    resp::Buffer output;
    resp::ReplyWriter writer{output, protocol, limit};
    writer.simple(text);
    writer.error(text);
    writer.map(1);
    writer.bulk(text);
    writer.integer(static_cast<std::int64_t>(seed_from(text)));
    writer.text(text);
    writer.null();
    return std::pair{std::move(output), writer.overflowed()};
  };
  const resp::Buffer unlimited = write(resp::ReplyWriter::unlimited).first;
  const std::string_view all = unlimited.view();
  const conformance::Replies replies = conformance::split_replies(all);
  require(replies.whole.size() == 5 && replies.rest.empty(), "text has forged or broken a reply");

  const std::size_t limit = seed_from(text) % (all.size() + 2);
  const auto [some, overflowed] = write(limit);
  require(
      some.size() <= limit && all.starts_with(some.view()) && overflowed == (all.size() > limit),
      "the writer mishandles its limit");
}

}  // namespace

void test_one(std::string_view input) {
  check_parser<Default>(input);
  check_parser<Tight>(input, only_consistent);
  const std::string bytes = expanded(input, longest_expansion);
  // Quoting can make four bytes of one.
  require_both_forms_round_trip(
      as_words(std::string_view{bytes}.substr(0, resp::longest_line / 8)));
  require_text_cannot_forge_replies(
      bytes, input.size() % 2 == 0 ? resp::Protocol::resp2 : resp::Protocol::resp3);
}

}  // namespace ae::fuzz

// The request reader and the reply writer.
#include <gmock/gmock.h>

#include "conformance/resp/streams.hpp"
#include "resp/reply_writer.hpp"
#include "resp/request_reader.hpp"

namespace ae::resp {
namespace {

using namespace std::literals;
using conformance::as_multibulk;
using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

// Each request in its multibulk form, and then the error if there is one.
Words parsed(std::string_view bytes, std::size_t piece_size, const RequestLimits& limits = {}) {
  Words found;
  RequestReader reader;
  Batch batch;
  for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
    const std::string copy{bytes.substr(at, piece_size)};  // which the reader must not hold on to
    for (std::string_view piece = copy; reader.read(piece, batch, limits);) {
      for (const Request words : batch) found.push_back(as_multibulk({words.begin(), words.end()}));
    }
  }
  if (reader.error()) found.push_back(reader.error()->message());
  return found;
}

TEST(RequestReader, GivesTheSameRequestsHoweverTheBytesAreSplit) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    sim::Choices choices{seed};
    std::string bytes;
    for (const std::string& request : conformance::generate_stream(choices)) bytes += request;
    bytes += conformance::generate_malformed(choices);
    const Words whole = parsed(bytes, bytes.size());
    ASSERT_THAT(whole.back(), testing::StartsWith("Protocol error")) << seed;
    for (const std::size_t size : {1U, 2U, 7U, 100U}) ASSERT_EQ(parsed(bytes, size), whole) << seed;
  }
}

TEST(RequestReader, WorksAsTheManualShows) {
  RequestReader reader;  // one for each connection
  Batch batch;
  Buffer output;
  ReplyWriter reply{output};
  for (std::string_view input : {"ECHO a\r\n*2\r\n$4\r\nEC", "HO\r\n$1\r\nb\r\n*x\r\n"}) {
    while (reader.read(input, batch)) {
      for (const Request request : batch) reply.bulk(request.back());
    }
  }
  if (reader.error()) reply.error("ERR " + reader.error()->message());
  EXPECT_EQ(output.view(),
            "$1\r\na\r\n$1\r\nb\r\n-ERR Protocol error: invalid multibulk length\r\n");
}

TEST(RequestReader, DoesNotCopyARequestThatArrivesWhole) {
  const std::string_view bytes = "*2\r\n$3\r\nGET\r\n$1\r\nk\r\nGET j\r\n*1\r\n$4\r\nPI";
  RequestReader reader;
  Batch batch;
  std::string_view input = bytes;
  ASSERT_TRUE(reader.read(input, batch));
  ASSERT_EQ(batch.requests().size(), 2);
  EXPECT_EQ(batch.requests()[0][1].data() - bytes.data(), bytes.find('k'));
  EXPECT_EQ(batch.requests()[1][1].data() - bytes.data(), bytes.find('j'));
  EXPECT_EQ(reader.unfinished(), "*1\r\n$4\r\nPI");
}

// Scanning from the start at each byte would take hours.
TEST(RequestReader, TakesLinearTimeAByteAtATime) {
  const std::string bytes = as_multibulk(Words(300'000, "word"));
  EXPECT_TRUE(parsed(bytes, 1) == Words{bytes});
}

TEST(RequestReader, LimitsALineWhereverTheReadsFall) {
  const std::string longest(longest_line, 'x');
  for (const std::size_t size : {1U, 4'096U, 1'000'000U}) {
    EXPECT_TRUE(parsed(longest + "\n", size) == Words{as_multibulk({longest})});
    EXPECT_THAT(parsed(longest + "x\n", size), ElementsAre(HasSubstr("too big inline request")));
    EXPECT_THAT(parsed("*" + longest + "\r\n", size),
                ElementsAre(HasSubstr("too big mbulk count")));
    EXPECT_THAT(parsed("*1\r\n$" + longest, size), ElementsAre(HasSubstr("too big bulk count")));
  }
}

TEST(RequestReader, RefusesWhatIsTooLargeBeforeItArrives) {
  const RequestLimits limits{.bulk_bytes = 10, .request_bytes = 30};
  EXPECT_THAT(parsed("*1\r\n$10\r\n", 1, limits), ElementsAre());
  EXPECT_THAT(parsed("*1\r\n$11\r\n", 1, limits), ElementsAre(HasSubstr("invalid bulk length")));
  EXPECT_THAT(parsed("*2\r\n$10\r\n0123456789\r\n$4\r\n", 1, limits),
              ElementsAre(HasSubstr("client-query-buffer-limit")));
}

TEST(RequestReader, HoldsInlineRequestsToTheSameLimits) {
  const RequestLimits limits{.bulk_bytes = 4, .request_bytes = 10};
  for (const std::size_t size : {1U, 100U}) {
    EXPECT_THAT(parsed("1234 1234\n'1234'\n", size, limits),
                ElementsAre(as_multibulk({"1234", "1234"}), as_multibulk({"1234"})));
    for (const char* word : {"12345\n", "1'2345'\n"}) {
      EXPECT_THAT(parsed(word, size, limits), ElementsAre(HasSubstr("invalid bulk length")));
    }
    for (const char* line : {"1 2 3 4 5 \n", "1 2 3 4 5 "}) {
      EXPECT_THAT(parsed(line, size, limits), ElementsAre(HasSubstr("client-query-buffer-limit")));
    }
  }
}

TEST(RequestReader, TakesNulInAnInlineWordAsData) {
  EXPECT_THAT(parsed("ECHO a\0b\r\n"sv, 1), ElementsAre(as_multibulk({"ECHO", "a\0b"s})));
}

TEST(ReplyWriter, WritesBothProtocols) {
  const auto written = [](Protocol protocol) {
    Buffer output;
    ReplyWriter reply{output, protocol};
    reply.map(1);
    reply.null();
    reply.text("hi");
    reply.integer(std::numeric_limits<std::int64_t>::min());
    reply.error("ERR a\r\n+OK");
    return std::string{output.view()};
  };
  const std::string rest = ":-9223372036854775808\r\n-ERR a  +OK\r\n";
  EXPECT_EQ(written(Protocol::resp2), "*2\r\n$-1\r\n$2\r\nhi\r\n" + rest);
  EXPECT_EQ(written(Protocol::resp3), "%1\r\n_\r\n=6\r\ntxt:hi\r\n" + rest);
}

TEST(ReplyWriter, WritesNothingMoreOnceAValuePassesItsLimit) {
  Buffer output;
  ReplyWriter reply{output, Protocol::resp2, 11};
  reply.ok();
  reply.bulk("x");
  reply.ok();
  EXPECT_TRUE(reply.overflowed());
  EXPECT_EQ(output.view(), "+OK\r\n");
}

TEST(RequestReader, ALongValueCanBeReceivedWhereItWillStay) {
  std::string value;
  for (int i = 0; i < 40'000; ++i) value += std::to_string(i);
  const std::string request = conformance::as_multibulk({"SET", value, value});
  const std::string stream = request + "PING\r\n" + request;
  for (const std::size_t piece : {1'000U, 4'096U, 100'000U}) {
    RequestReader reader;
    Batch batch;
    std::vector<char> usual(piece);
    std::vector<std::string> last_words;
    std::size_t copied = 0;
    for (std::size_t at = 0; at < stream.size();) {
      const std::span<char> place = reader.place_for_input(usual);
      std::string_view input{place.data(),
                             stream.copy(place.data(), std::min(piece, place.size()), at)};
      at += input.size();
      if (place.data() == usual.data()) copied += input.size();
      while (reader.read(input, batch)) {
        for (const Request found : batch) last_words.emplace_back(found.back());
      }
    }
    EXPECT_TRUE(last_words == (std::vector<std::string>{value, "PING", value}));
    EXPECT_LT(copied, 4 * piece + 30'000);
  }
}

}  // namespace
}  // namespace ae::resp

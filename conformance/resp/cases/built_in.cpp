#include "conformance/resp/cases/built_in.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "conformance/resp/cases/case_file.hpp"
#include "conformance/resp/cases/keys.hpp"
#include "conformance/resp/cases/traits.hpp"
#include "conformance/resp/recorded.hpp"

namespace ae::conformance {
namespace {

using namespace std::chrono_literals;
using Requests = std::vector<Request>;

const std::string mark{blank_mark};

// Where counters of 7, 8, 15 and 16 bits end, and where arrays of 1,024 slots or vectors do.
constexpr std::array<std::size_t, 12> counts{127,  128,  129,  255,  256,    257,
                                             1023, 1024, 1025, 4097, 32'769, 65'537};

struct Sizes {
  std::size_t least;
  std::size_t most;
};

// Every size up to 1 KiB. Below the usual sizes of buffers, enough that each part of a request ends
// exactly there once. Then where a length gains a digit or a bit.
constexpr std::array<Sizes, 12> word_sizes{{{0, 1025},
                                            {2048 - 64, 2049},
                                            {4096 - 64, 4097},
                                            {8192 - 64, 8193},
                                            {9999, 10'000},
                                            {16'384 - 64, 16'385},
                                            {32'766, 32'769},
                                            {65'534, 65'537},
                                            {99'999, 100'000},
                                            {131'071, 131'073},
                                            {262'145, 262'145},
                                            {largest_size, largest_size}}};

// "GET @k" gives a key with its mark.
Request request(std::string_view text) {
  Words words = absl::StrSplit(std::string{text}, ' ');
  for (std::string& word : words) {
    if (word.starts_with('@')) word.replace(0, 1, mark);
  }
  return multibulk(std::move(words));
}

Requests requests(std::initializer_list<std::string_view> texts) {
  Requests all;
  for (const std::string_view text : texts) all.push_back(request(text));
  return all;
}

class Collection {
 public:
  explicit Collection(const Abilities& abilities) : abilities_(abilities) {}

  std::vector<Case> all() && {
    add_basics();
    add_deadlines();
    add_hello();
    add_depths();
    add_large_requests();
    add_connections();
    add_sizes_of_values();
    add_sizes_of_keys();
    add_counts_of_words();
    add_mistakes();
    for (Case& one : parse_cases(recorded_text)) cases_.push_back(std::move(one));
    add_declared_sizes();
    return std::move(cases_);
  }

 private:
  Case& add(std::string name, Rule aim, Requests sent) {
    return cases_.emplace_back(modelled({std::move(name), std::move(sent), aim}));
  }

  void add_bytes(const std::string& name, const std::string& bytes) {
    Case& one = add(name, {}, requests_in(bytes));
    one.aim = aim_of(one);
  }

  [[nodiscard]] Requests reflections(const Words& words) const {
    Requests all;
    for (const std::string& word : words) reflect(all, word, abilities_.mirror);
    return all;
  }

  void add_basics() {
    add("ping", Rule::multibulk, requests({"PING"}));
    add("pipeline", Rule::multibulk, reflections({"one", "two", "three"}));
    std::string every_byte(256, '\0');
    std::iota(every_byte.begin(), every_byte.end(), '\0');
    for (std::size_t from = 0; from < every_byte.size(); from += 32) {
      add(fmt::format("bytes-from-{}", from), Rule::binary,
          reflections({every_byte.substr(from, 32)}));
    }
    add("words-like-the-protocol", Rule::binary,
        reflections({"", "\r\n", "\n", "a\r", "$1\r\na\r\n", "*1\r\n$4\r\nPING\r\n", "\"a\\n"}));
    add_bytes("inline-after-multibulk", request("PING").bytes + "PING\r\n");
    add_bytes("unfinished-after-whole", request("PING").bytes + "*1\r\n$4\r\nPI");
  }

  // No reply depends on how much longer than the pause a case takes.
  void add_deadlines() {
    const auto add_paused = [&](std::string name, Requests sent, std::size_t before,
                                std::string replies) {
      sent[before].pause.length = 200ms;  // two ticks of a server that reads its clock at 10 Hz
      cases_.push_back({std::move(name), std::move(sent), Rule::expiry, {std::move(replies)}});
    };
    add_paused("deadline-of-set",
               requests({"SET a 1 PX 1", "SET b 1 PX 86400000", "GET a", "GET b"}), 2,
               "+OK\r\n+OK\r\n$-1\r\n$1\r\n1\r\n");
    add_paused("deadline-of-pexpire",
               requests({"MSET a 0 b 0 c 0 d 0", "PEXPIRE a 1", "PEXPIRE b 1", "PEXPIRE c 1",
                         "PEXPIRE d 1", "EXISTS a", "PTTL b", "SET c 1 NX", "INCR d", "PTTL d"}),
               5, "+OK\r\n:1\r\n:1\r\n:1\r\n:1\r\n:0\r\n:-2\r\n+OK\r\n:1\r\n:-1\r\n");
  }

  void add_hello() {
    add("hello-3", Rule::greeting, requests({"HELLO 3", "PING"}));
    add("hello-2", Rule::greeting, requests({"HELLO 2", "PING"}));
    add("resp3-null", Rule::resp3, requests({"HELLO 3", "GET @k"}));
    add("resp3-nulls-in-an-array", Rule::resp3, requests({"HELLO 3", "MGET @a @b"}));
    add("back-to-resp2", Rule::resp3, requests({"HELLO 3", "HELLO 2", "GET @k"}));
    add("hello-4", Rule::unknown_version, requests({"HELLO 4", "PING"}));
    add("hello-4-stays-in-resp2", Rule::unknown_version, requests({"HELLO 4", "GET @k"}));
    add("hello-4-stays-in-resp3", Rule::unknown_version,
        requests({"HELLO 3", "HELLO 4", "GET @k"}));
  }

  void add_depths() {
    for (const std::size_t depth : counts) {
      Requests sent;
      sent.reserve(depth + 1);
      // No buffer holds a multiple of seven, so one that is sent twice or not at all shows.
      for (std::size_t i = 0; sent.size() < depth; ++i) {
        reflect(sent, std::to_string(i % 7), abilities_.mirror);
      }
      sent.resize(depth, {});
      add(fmt::format("pipeline-of-{}", depth), Rule::multibulk, std::move(sent));
    }
  }

  // For their cuts. A server may keep a long word apart from the bytes around it.
  void add_large_requests() {
    for (const std::size_t size : {20'000U, 70'000U}) {
      add(fmt::format("word-of-{}", size), Rule::large, reflections({filler(size), "next"}));
      add(fmt::format("word-of-{}-among-others", size), Rule::large,
          {multibulk({"MSET", mark + "a", filler(size), mark + "b", "v"}), request("MGET @a @b")});
    }
  }

  void add_connections() {
    constexpr std::size_t dozens = 48;
    const auto add_interleaved = [&](std::string name, Requests sent) {
      for (Request& one : sent) one.cuts = {0, 5, one.bytes.size() / 2, one.bytes.size() - 1};
      add(std::move(name), Rule::connections, std::move(sent)).connections = dozens;
    };
    add_interleaved("interleaved", reflections({mark + "a", mark + "b"}));
    add_interleaved("interleaved-large", reflections({mark + filler(12'000), mark}));
    add_interleaved("interleaved-transactions",
                    requests({"INCR @n", "MULTI", "INCR @n", "SET @k @v", "EXEC", "GET @k"}));
    add_interleaved("interleaved-versions", requests({"GET @k", "HELLO 3", "GET @k"}));

    // More than the kernel's buffers hold.
    add("slow-reader", Rule::slow_reader, reflections(Words(1536, filler(4000)))).slow_reader =
        true;
    static const Words two_words{"one", "two"};
    add("half-close", Rule::half_close, reflections(two_words)).half_close = true;
    add("half-close-within-a-request", Rule::half_close,
        requests_in(request("PING").bytes + "*1\r\n$4\r\nPI"))
        .half_close = true;
  }

  // One request at a time, so that each begins a buffer.
  void add_sizes_of_values() {
    for (const auto [least, most] : word_sizes) {
      Words values;
      for (std::size_t size = std::max<std::size_t>(least, 1); size <= most; ++size) {
        values.push_back(filler(size));
      }
      add(fmt::format("values-up-to-{}", most), Rule::large, reflections(values)).pipelined = false;
    }
  }

  void add_sizes_of_keys() {
    const auto key = [](std::size_t size, char last) {
      return mark + filler(size - mark.size() - 1) + last;
    };
    for (const auto [least, most] : word_sizes) {
      if (most > 100'000) break;
      Requests sent;
      for (std::size_t size = std::max(least, mark.size() + 1); size <= most; ++size) {
        sent.push_back(multibulk({"GET", key(size, 'a')}));
      }
      add(fmt::format("keys-up-to-{}", most), Rule::large, std::move(sent)).pipelined = false;
      add(fmt::format("keys-that-differ-at-{}", most), Rule::commands,
          {multibulk({"SET", key(most, 'a'), "v"}), multibulk({"GET", key(most, 'b')}),
           multibulk({"GET", key(most, 'a')})})
          .pipelined = false;
    }
  }

  // Without MGET, the one error that so many words earn shows that they were read as one request.
  void add_counts_of_words() {
    for (const std::size_t count : counts) {
      Words words(count, mark);
      words.front() = abilities_.has("MGET") ? "MGET" : "ECHO";
      add(fmt::format("request-of-{}-words", count), Rule::large,
          {multibulk(std::move(words)), request("PING")});
    }
  }

  void add_mistakes() {
    add("unknown-command", Rule::unknown, requests({"FROB x", "PING"}));
    for (const char* wrong : {"PING a b", "ECHO", "GET", "GET @a @b", "SET", "SET @a", "MGET",
                              "MSET", "MSET @a", "MSET @a 1 @b", "DEL", "EXISTS", "INCR", "APPEND",
                              "EXPIRE @a", "TTL", "INCRBY @a x", "HELLO x"}) {
      std::string name = fmt::format("wrong-arguments-{}", wrong);
      std::erase(name, '@');
      std::ranges::replace(name, ' ', '-');
      add(std::move(name), Rule::wrong_arguments, requests({wrong, "PING"}));
    }
  }

  // Those that wrap to 1 or 4 would make a whole PING of what follows.
  void add_declared_sizes() {
    for (const char* number : {"2147483647",
                               "2147483648",
                               "4294967295",
                               "4294967296",
                               "4294967297",
                               "4294967300",
                               "9223372036854775805",
                               "9223372036854775806",
                               "9223372036854775807",
                               "9223372036854775808",
                               "9223372036854775812",
                               "18446744073709551615",
                               "18446744073709551616",
                               "18446744073709551617",
                               "18446744073709551620",
                               "-1",
                               "-2",
                               "-2147483648",
                               "-4294967292",
                               "-9223372036854775808"}) {
      add_bytes(fmt::format("declared-length-{}", number),
                fmt::format("*1\r\n${}\r\nPING\r\n", number));
      // Redis skips a negative count, so a whole request follows that.
      add_bytes(fmt::format("declared-count-{}", number),
                fmt::format("*{}\r\n{}$4\r\nPING\r\n", number, *number == '-' ? "*1\r\n" : ""));
    }
  }

  const Abilities& abilities_;
  std::vector<Case> cases_;
};

std::size_t risk_of(const Case& one) {
  if (is_hostile(one.aim)) return 2;
  return std::ranges::any_of(one.replies(), [](auto reply) { return reply.starts_with('-'); });
}

}  // namespace

std::vector<Case> built_in_cases(const Abilities& abilities) {
  std::array<std::vector<Case>, 3> by_risk;
  for (Case& one : Collection{abilities}.all()) by_risk.at(risk_of(one)).push_back(std::move(one));
  std::vector<Case> cases;
  for (auto& some : by_risk) std::ranges::move(some, std::back_inserter(cases));
  return cases;
}

void reflect(std::vector<Request>& requests, std::string word, Mirror mirror) {
  if (mirror == Mirror::set_and_get) {
    requests.push_back(multibulk({"SET", mark, std::move(word)}));
    requests.push_back(multibulk({"GET", mark}));
  } else {
    requests.push_back(multibulk({mirror == Mirror::echo ? "ECHO" : "PING", std::move(word)}));
  }
}

std::string filler(std::size_t size) {
  std::string letters = "abcdefghijk";  // a prime number of them
  while (letters.size() < size) letters += letters;
  return letters.substr(0, size);
}

}  // namespace ae::conformance

// The kit accuses a reply parser of each fault that it has, and of nothing else.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <set>

#include "fuzz/kit/owed.hpp"
#include "fuzz/kit/reply_generator.hpp"
#include "sim_poller/random.hpp"
#include "tests/fuzz_kit/toy_client.hpp"
#include "tests/support/programs.hpp"

namespace ae::test {
namespace {

using fuzz::Claims;
using Inputs = std::vector<std::string>;

const std::filesystem::path corpus_folder = source_folder / "fuzz/corpus/replies";
constexpr const char* wrong_value = "does not parse as its value";

// A toy's node is large.
Claims roomy(Claims claims = {}) {
  claims.memory_per_byte = 128;
  return claims;
}

// Without the file that takes most of its time.
Inputs corpus() {
  Inputs inputs;
  for (const auto& file : std::filesystem::directory_iterator{corpus_folder}) {
    if (file.path().filename() != "deep-nesting") inputs.push_back(contents_of(file));
  }
  return inputs;
}

// The first byte is no type, so only what the generator makes of these has a value.
Inputs noise(std::size_t count = 150) {
  Inputs inputs(count, "?");
  sim::Random random{1};
  for (std::string& input : inputs) {
    input.front() = static_cast<char>('A' + random.below(48));
    while (input.size() < 200) input += static_cast<char>(random.below(256));
  }
  return inputs;
}

void check(const Traits& traits, const Inputs& inputs, const Claims& claims = {}) {
  const auto parse = [&](fuzz::Stream& stream) {
    ToyClient client{traits};
    for (std::string_view piece; !(piece = stream.next()).empty();) {
      client.feed(piece, stream.parsed());
    }
  };
  for (const std::string& input : inputs) fuzz::check_replies(parse, input, roomy(claims));
}

void check_all(const Traits& traits, const Claims& claims = {}) {
  check(traits, corpus(), claims);
  check(traits, noise(), claims);
}

TEST(ReplyOracles, PassASoundParser) { check_all({}); }

TEST(ReplyOracles, FindEachWrongValueFromTheCorpusAndFromTheGeneratorAlone) {
  for (const auto fault :
       {&Traits::loses_sign_of_lowest, &Traits::reads_pairs_as_elements,
        &Traits::swaps_key_and_value, &Traits::rounds_to_float, &Traits::stops_at_nul}) {
    Traits traits;
    traits.*fault = true;
    const Claims only_values{.oracles = {.splitting = false}};
    EXPECT_DEATH(check(traits, corpus(), only_values), wrong_value);
    EXPECT_DEATH(check(traits, noise(3000), only_values), wrong_value);
  }
}

TEST(ReplyOracles, ShowWhatWasSentAndBothValues) {
  EXPECT_DEATH(check({.loses_sign_of_lowest = true}, {"*1\r\n:-9223372036854775808\r\n"}),
               testing::HasSubstr(R"(The parser was sent 27 bytes, whole:
  sent     "*1\r\n:-9223372036854775808\r\n"
  expected "*1\r\n:-9223372036854775808\r\n"
  actual   "*1\r\n:9223372036854775807\r\n"
)"));
}

TEST(ReplyOracles, OverflowAStackWithTheShippedCorpusUnlessNestingIsLimited) {
  const Inputs deep{contents_of(corpus_folder / "deep-nesting")};
  const Claims only_values{.oracles = {.splitting = false}};
  const auto on_a_usual_stack = [&](const Traits& traits, const Claims& claims) {
    rlimit stack{};
    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = std::min<rlim_t>(stack.rlim_cur, 8U << 20U);
    setrlimit(RLIMIT_STACK, &stack);
    check(traits, deep, claims);
  };
  EXPECT_DEATH(on_a_usual_stack({.frees_recursively = true}, only_values),
               testing::Not(testing::HasSubstr("ORACLE")));
  on_a_usual_stack({}, only_values);
  on_a_usual_stack({.frees_recursively = true, .deepest_nesting = 128}, {.deepest_nesting = 128});
}

TEST(ReplyOracles, HoldAParserToTheLimitsThatItClaimsAndNoMore) {
  const Traits limited{.most_elements = 10, .deepest_nesting = 3};
  check_all(limited, {.most_elements = 10, .deepest_nesting = 3});
  EXPECT_DEATH(check(limited, noise(3000), {.most_elements = 11, .deepest_nesting = 3}),
               "too many.*claim that limit");
  EXPECT_DEATH(check(limited, noise(3000), {.most_elements = 10, .deepest_nesting = 4}),
               "too deep.*claim that limit");
}

TEST(ReplyOracles, AllowRoomForADeclaredCountOnlyAsClaimed) {
  const Traits reserving{.most_elements = 1'000'000, .reserves_count = true};
  const Inputs declared{"*1000000\r\n%500000\r\n"};
  check(reserving, declared, {.most_elements = 1'000'000, .memory_per_declared_element = 8});
  check(reserving, declared, {.oracles = {.memory = false}});
  EXPECT_DEATH(check(reserving, declared, {.most_elements = 1'000'000}), "oracle memory");
  EXPECT_DEATH(
      check(reserving, declared, {.most_elements = 1000, .memory_per_declared_element = 8}),
      "oracle memory");
}

TEST(ReplyOracles, LeaveOrderAndRepeatsInMapsAndSetsToTheParser) {
  check_all({.reverses_what_is_unordered = true, .drops_repeated_members = true});
}

TEST(ReplyOracles, AcceptFewerTypesOnlyAsClaimed) {
  const Traits plain{.drops_attributes = true, .has_few_types = true};
  const std::string_view merges = "+$ =$ ($ ,$ !- #: ~* >* %*";
  check_all(plain, {.merges = merges, .drops_attributes = true});
  EXPECT_DEATH(check(plain, corpus(), {.merges = merges}), wrong_value);
  EXPECT_DEATH(check(plain, corpus(), {.merges = merges.substr(3), .drops_attributes = true}),
               wrong_value);
  check({.rounds_to_float = true}, corpus(), {.lacks = ","});
  check({.reads_pairs_as_elements = true}, corpus(), {.protocols = fuzz::Protocols::resp2});
}

TEST(ReplyOracles, CanEachBeSwitchedOff) {
  const Inputs refused{"?\r\nmore"};
  EXPECT_DEATH(check({.quotes_buffer_in_errors = true}, refused), "oracle error_text");
  check({.quotes_buffer_in_errors = true}, refused, {.oracles = {.error_text = false}});

  const Traits forgetful{.forgets_unfinished_line = true};
  EXPECT_DEATH(check(forgetful, {"+OK\r\n"}), "a byte at a time.*oracle values");
  EXPECT_DEATH(check(forgetful, {"+OK\r\n"}, {.oracles = {.values = false}}), "oracle splitting");
  check(forgetful, {"+OK\r\n"}, {.oracles = {.splitting = false}});

  check({.rounds_to_float = true}, {",0.1\r\n"}, {.oracles = {.values = false}});
}

TEST(ReplyOracles, NameAMistakeInTheClaims) {
  for (const char* merges : {"$", "+*", "+$,~*", "+$  ~*", "$ $"}) {
    EXPECT_DEATH(check({}, {""}, {.merges = merges}), "`merges` may hold only") << merges;
  }
  EXPECT_DEATH(check({}, {""}, {.lacks = "maps"}), "`lacks` may hold only");
}

TEST(Owed, IsNothingWhereSoundParsersDiffer) {
  for (const char* reply : {":+1\r\n",
                            ":01\r\n",
                            ":-0\r\n",
                            ":9223372036854775808\r\n",
                            "+a\nb\r\n",
                            "+\xff\r\n",
                            "-\r\n",
                            ",.5\r\n",
                            ",1.\r\n",
                            ",1e\r\n",
                            ",-nan\r\n",
                            ",1e999\r\n",
                            ",0x10\r\n",
                            "#T\r\n",
                            "_x\r\n",
                            "(1.5\r\n",
                            "=3\r\ntxt\r\n",
                            "$1\r\nab\r\n",
                            "$-2\r\n",
                            "%-1\r\n",
                            "$?\r\n",
                            ">0\r\n",
                            ">1\r\n:1\r\n",
                            "*1\r\n>1\r\n+a\r\n",
                            "%1\r\n*0\r\n:1\r\n",
                            "|0\r\n|0\r\n:1\r\n",
                            "*2\r\n:1\r\n",
                            "$9223372036854775807\r\n",
                            "%9223372036854775807\r\n",
                            "\r\n"}) {
    fuzz::Owed owed;
    owed.work_out(std::string{"+OK\r\n"} + reply, fuzz::Messages::replies, {});
    EXPECT_EQ(owed.values.wire(), "+OK\r\n") << reply;
    EXPECT_FALSE(owed.is_all) << reply;
  }
}

TEST(ReplyGenerator, MakesEveryTypeAndOnlyRepliesThatAreOwed) {
  std::set<fuzz::Type> types;
  for (const std::string& input : noise(2000)) {
    const std::string stream = fuzz::generate_replies(input, {});
    fuzz::Owed owed;
    owed.work_out(stream, fuzz::Messages::replies, {});
    EXPECT_TRUE(owed.is_all) << stream.substr(0, 300);
    for (std::string_view records = owed.values.records(); !records.empty();) {
      types.insert(fuzz::Parsed::take_element(records).type);
    }
  }
  EXPECT_EQ(types.size(), 15U);
}

}  // namespace
}  // namespace ae::test

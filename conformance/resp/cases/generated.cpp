#include "conformance/resp/cases/generated.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "conformance/resp/cases/built_in.hpp"
#include "conformance/resp/cases/keys.hpp"
#include "conformance/resp/streams.hpp"

namespace ae::conformance {
namespace {

Case finished(Case one, Temper temper, sim::Choices& choose) {
  if (choose.one_in(5)) one.requests.insert(one.requests.begin(), multibulk({"HELLO", "3"}));
  if (temper == Temper::hostile) {
    one.requests.push_back(requests_in(generate_malformed(choose)).front());
  } else {
    std::erase_if(one.requests, [](const Request& request) { return request.form == Form::empty; });
  }
  return modelled(std::move(one));
}

std::string random_word(sim::Choices& choose, bool may_be_large) {
  if (may_be_large && choose.one_in(12)) {
    const std::size_t buffer = std::size_t{1} << choose.between(8, 16);
    return filler(buffer + 2 - choose.below(64));
  }
  if (choose.one_in(2)) return filler(choose.below(30));
  std::string bytes(choose.below(30), '\0');
  for (char& byte : bytes) {
    byte = choose.one_in(2) ? choose.among({'\r', '\n', '$', '*', '0', '1', '\0'})
                            : static_cast<char>(choose.below(256));
  }
  return bytes;
}

// Everywhere but deep within a word.
void for_each_structural_cut(const Case& one, const auto& visit) {
  std::size_t at = 0;
  const auto cut_up_to = [&](std::size_t end) {
    for (; at < end; ++at) {
      if (at > 0) visit(at);
    }
  };
  for (const Request& request : one.requests) {
    const std::size_t end = at + request.bytes.size();
    const std::size_t begin = at;
    const auto end_of_line = [&] { return begin + request.bytes.find('\n', at - begin) + 1; };
    if (request.form == Form::multibulk) {
      cut_up_to(end_of_line());
      for (const std::string& word : request.words) {
        const std::size_t end_of_word = end_of_line() + word.size();
        cut_up_to(std::min(end_of_line() + 2, end_of_word));
        at = std::max(at, end_of_word - 1);
        cut_up_to(end_of_word + 2);
      }
    }
    constexpr std::size_t edge = 8;
    cut_up_to(std::min(at + edge, end));
    at = std::max(at, end - std::min(end, edge));
    cut_up_to(end);
  }
}

}  // namespace

Case stream_of_commands(std::string name, Temper temper, sim::Choices& choose) {
  Case one{std::move(name), {}, Rule::streams};
  for (const std::string& bytes : generate_stream(choose)) {
    one.requests.push_back(requests_in(bytes).front());
  }
  return finished(std::move(one), temper, choose);
}

Case stream_of_words(std::string name, Temper temper, Mirror mirror, sim::Choices& choose) {
  Case one{std::move(name), {}, Rule::multibulk};
  if (choose.one_in(16)) one.connections = 2 + choose.below(24);
  one.half_close = temper == Temper::tame && choose.one_in(10);
  const bool is_alone = one.connections == 1;
  for (int words = choose.between(1, is_alone ? 16 : 3); words > 0; --words) {
    if (choose.one_in(8)) one.requests.push_back(multibulk({"PING"}));
    reflect(one.requests, std::string{is_alone ? "" : blank_mark} + random_word(choose, is_alone),
            mirror);
  }
  return finished(std::move(one), temper, choose);
}

Cuts random_cuts(const Case& one, sim::Choices& choose) {
  Cuts cuts;
  if (choose.one_in(3)) {
    Cuts all;
    for_each_structural_cut(one, [&](std::size_t cut) { all.push_back(cut); });
    std::set<std::size_t> some;
    for (int count = choose.between(1, 4); count > 0 && !all.empty(); --count) {
      some.insert(all[choose.below(all.size())]);
    }
    return {some.begin(), some.end()};
  }
  const std::uint64_t longest_piece = choose.among({16U, 60U, 300U});
  std::size_t begin = 0;
  for (const Request& request : one.requests) {
    // A long value is cut a few times, not thousands.
    const std::size_t size = request.bytes.size();
    const std::uint64_t bound = std::max<std::uint64_t>(longest_piece, size / 4);
    for (auto at = choose.below(bound); at < size; at += 1 + choose.below(bound)) {
      cuts.push_back(begin + at);
    }
    begin += size;
  }
  return cuts;
}

std::vector<Cuts> ways_to_cut(const Case& one) {
  constexpr std::size_t small = 2048;
  constexpr std::size_t most_cuts = 128;
  if (Cuts own = one.cuts(); !own.empty()) return {std::move(own)};
  const std::size_t size = one.bytes().size();
  if (size < 2) return {};
  if (size <= small) {
    Cuts everywhere(size - 1);
    std::iota(everywhere.begin(), everywhere.end(), 1);
    return {everywhere};
  }
  if (!one.pipelined || one.slow_reader) return {};

  // There may be millions. Then only those nearest to the two ends are made.
  std::size_t count = 0;
  for_each_structural_cut(one, [&](std::size_t) { ++count; });
  Cuts cuts;
  std::size_t index = 0;
  for_each_structural_cut(one, [&](std::size_t cut) {
    if (index < most_cuts / 2 || count - index <= most_cuts / 2) cuts.push_back(cut);
    ++index;
  });
  if (count > most_cuts) return {cuts};
  std::vector<Cuts> ways{cuts};
  for (const std::size_t cut : cuts) ways.push_back({cut});
  return ways;
}

}  // namespace ae::conformance

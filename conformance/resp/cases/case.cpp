#include "conformance/resp/cases/case.hpp"

#include <algorithm>
#include <map>

#include "conformance/resp/model.hpp"
#include "conformance/resp/replies.hpp"

namespace ae::conformance {

std::string Case::bytes() const {
  std::size_t size = 0;
  for (const Request& request : requests) size += request.bytes.size();
  std::string all;
  all.reserve(size);
  for (const Request& request : requests) all += request.bytes;
  return all;
}

std::vector<std::size_t> Case::cuts() const {
  std::vector<std::size_t> all;
  std::size_t begin = 0;
  for (const Request& request : requests) {
    for (const std::size_t cut : request.cuts) all.push_back(begin + cut);
    begin += request.bytes.size();
  }
  std::erase(all, 0);
  return all;
}

std::size_t Case::commands() const {
  return static_cast<std::size_t>(std::ranges::count_if(requests, &Request::is_command));
}

bool Case::pauses() const { return std::ranges::any_of(requests, &Request::pauses); }

const Request* Case::tail() const {
  if (requests.empty() || !requests.back().is_last()) return nullptr;
  const Form form = requests.back().form;
  const bool is_refused = form == Form::malformed || form == Form::padded ||
                          (form == Form::oversized && expected.closed);
  const bool is_as_redis = expected.closed == is_refused &&
                           split_replies(expected.bytes).whole.size() == commands() + is_refused;
  return is_as_redis ? &requests.back() : nullptr;
}

std::vector<std::string_view> Case::replies() const {
  const std::vector<std::string_view> all = split_replies(expected.bytes).whole;
  auto next = all.begin();
  std::vector<std::string_view> each;
  for (const Request& request : requests) {
    each.push_back(request.form == Form::empty || next == all.end() ? "" : *next++);
  }
  return each;
}

Case modelled(Case one) {
  ModelStore store;
  store.limits.output_bytes = 64 * largest_size;  // a few requests can ask for any amount
  one.expected = model_answer(one.bytes(), store);
  one.is_modelled = true;
  return one;
}

Case with_cuts(Case one, const std::vector<std::size_t>& cuts) {
  auto next = cuts.begin();
  std::size_t begin = 0;
  for (Request& request : one.requests) {
    const std::size_t end = begin + request.bytes.size();
    request.cuts.clear();
    for (; next != cuts.end() && *next < end; ++next) request.cuts.push_back(*next - begin);
    begin = end;
  }
  return one;
}

std::vector<Piece> pieces_of(const Case& one) {
  std::map<std::size_t, Piece> by_begin{{0, {}}};
  std::size_t begin = 0;
  std::size_t commands = 0;
  for (const Request& request : one.requests) {
    for (const std::size_t cut : request.cuts) by_begin.try_emplace(begin + cut);
    if (!one.pipelined) by_begin[begin].after_replies = commands;
    if (request.pauses()) {
      by_begin[begin + request.pause.at].after_replies = commands;
      by_begin[begin + request.pause.at].pause = request.pause.length;
    }
    begin += request.bytes.size();
    if (request.is_command()) ++commands;
  }
  std::vector<Piece> pieces;
  for (const auto& [at, piece] : by_begin) {
    if (!pieces.empty()) pieces.back().end = at;
    pieces.push_back({at, begin, piece.after_replies, piece.pause});
  }
  return pieces;
}

}  // namespace ae::conformance

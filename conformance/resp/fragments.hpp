#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "conformance/resp/cases.hpp"
#include "conformance/resp/model.hpp"
#include "conformance/resp/streams.hpp"

// Cases that are sent in pieces.
namespace ae::conformance {

// A request keeps its own cuts, so that taking another away does not move them.
struct CutRequest {
  std::string bytes;
  std::vector<std::size_t> cuts{};
};
using Stream = std::vector<CutRequest>;

inline Stream generate_cut_stream(sim::Choices& choose) {
  std::vector<std::string> requests = generate_stream(choose);
  if (choose.one_in(3)) requests.push_back(generate_malformed(choose));
  const std::uint64_t longest_piece = choose.among({8U, 30U, 200U});
  Stream stream;
  for (const std::string& bytes : requests) {
    CutRequest& request = stream.emplace_back(CutRequest{bytes});
    // A long value is cut a few times, not thousands.
    const std::uint64_t bound = std::max<std::uint64_t>(longest_piece, bytes.size() / 8);
    for (auto at = choose.below(bound); at < bytes.size(); at += 1 + choose.below(bound)) {
      request.cuts.push_back(at);
    }
  }
  return stream;
}

inline Case case_of(const std::string& name, const Stream& stream) {
  Case one{.name = name, .send = {}, .cuts = {}, .expected = {}};
  for (const CutRequest& request : stream) {
    for (const std::size_t cut : request.cuts) one.cuts.push_back(one.send.size() + cut);
    one.send += request.bytes;
  }
  std::erase(one.cuts, 0);
  ModelStore store;
  one.expected = model_answer(one.send, store);
  return one;
}

inline Case with_cuts(Case one, std::vector<std::size_t> cuts) {
  one.cuts = std::move(cuts);
  return one;
}

inline Case a_byte_at_a_time(const Case& one) {
  constexpr std::size_t most_cuts = 4096;
  std::vector<std::size_t> cuts(std::clamp<std::size_t>(one.send.size(), 1, most_cuts) - 1);
  std::iota(cuts.begin(), cuts.end(), 1);
  return with_cuts(one, std::move(cuts));
}

}  // namespace ae::conformance

#include "fuzz/kit/fingerprints.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "sim_poller/random.hpp"

namespace ae::fuzz {
namespace {

std::uint64_t mixed(std::uint64_t first, std::uint64_t second) {
  return sim::Random{sim::Random{first}.next() + second}.next();
}

struct Hashes {
  std::uint64_t exact;
  std::uint64_t as_key;  // to many a library, `+1`, `:1` and `,1` are one key
};

Hashes hashes_of(const Element& element) {
  const auto type = static_cast<std::uint64_t>(element.type);
  const std::uint64_t text = std::hash<std::string_view>{}(element.text);
  return {mixed(type, text + element.count), text};
}

class Aggregate {
 public:
  explicit Aggregate(const Element& header) : header_(header), hash_(hashes_of(header).exact) {}

  // Parts whose order is open are summed, and the others are chained.
  void add(const Hashes& part) {
    const std::size_t index = added_++;
    const bool is_in_pair = has_pairs(header_.type) && index < header_.elements();
    if (header_.type == Type::set) {
      keys_.push_back(part.as_key);
      hash_ += part.exact;
    } else if (is_in_pair && index % 2 == 0) {
      keys_.push_back(part.as_key);
      last_key_ = part.exact;
    } else if (is_in_pair) {
      hash_ += mixed(last_key_, part.exact);
    } else {
      hash_ = mixed(hash_, part.exact);
    }
  }

  [[nodiscard]] bool is_complete() const { return added_ == header_.parts(); }

  [[nodiscard]] Hashes hashes() const {
    const std::uint64_t hash = mixed(hash_, added_);
    return {hash, hash};
  }

  bool has_repeats() {
    std::ranges::sort(keys_);
    return std::ranges::adjacent_find(keys_) != keys_.end();
  }

 private:
  Element header_;
  std::uint64_t hash_;
  std::size_t added_ = 0;
  std::uint64_t last_key_ = 0;
  std::vector<std::uint64_t> keys_;
};

}  // namespace

std::vector<Fingerprint> fingerprints_of(const Parsed& parsed) {
  std::vector<Fingerprint> messages;
  std::vector<Aggregate> open;
  bool has_repeats = false;
  const auto add = [&](const Hashes& value) {
    if (!open.empty()) return open.back().add(value);
    messages.push_back({value.exact, std::exchange(has_repeats, false)});
  };
  const auto close = [&] {
    has_repeats |= open.back().has_repeats();
    const Hashes value = open.back().hashes();
    open.pop_back();
    add(value);
  };

  for (std::string_view records = parsed.records(); !records.empty();) {
    const Element element = Parsed::take_element(records);
    if (is_aggregate(element.type)) {
      open.emplace_back(element);
    } else {
      add(hashes_of(element));
    }
    while (!open.empty() && open.back().is_complete()) close();
  }
  while (!open.empty()) close();
  return messages;
}

}  // namespace ae::fuzz

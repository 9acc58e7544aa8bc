#pragma once

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <deque>
#include <string>
#include <vector>

#include "fuzz/parser_oracles.hpp"

// The reply parser of a client library, which builds a tree. It is sound until it is given a trait.
namespace ae::test {

struct Traits {
  // Faults.
  bool loses_sign_of_lowest = false;
  bool reads_pairs_as_elements = false;
  bool swaps_key_and_value = false;
  bool rounds_to_float = false;
  bool stops_at_nul = false;
  bool frees_recursively = false;
  bool forgets_unfinished_line = false;

  // Habits that real libraries have, some of which an adapter has to claim.
  std::size_t most_elements = SIZE_MAX;
  std::size_t deepest_nesting = SIZE_MAX;
  bool reserves_count = false;
  bool reverses_what_is_unordered = false;
  bool drops_repeated_members = false;
  bool drops_attributes = false;
  bool has_few_types = false;  // "+$ =$ ($ ,$ !- #: ~* >* %*"
  bool quotes_buffer_in_errors = false;
};

class ToyClient {
 public:
  explicit ToyClient(const Traits& traits) : traits_(traits) {}

  void feed(std::string_view bytes, fuzz::Parsed& parsed) {
    buffer_ += bytes;
    std::string_view rest = buffer_;
    while (!parsed.failed() && take_node(rest, parsed)) {
      if (!open_.empty()) continue;
      report(parsed);
      if (traits_.frees_recursively) visit_each(nodes_.front());
      nodes_.clear();
    }
    buffer_.erase(0, buffer_.size() - rest.size());
    if (traits_.forgets_unfinished_line && buffer_.ends_with('\r')) buffer_.pop_back();
  }

 private:
  struct Node {
    char type;
    std::string text;
    std::size_t size = 0;
    std::vector<const Node*> children{};
  };

  static bool is_any(char type, std::string_view types) { return types.find(type) != types.npos; }

  bool refuse(fuzz::Parsed& parsed, const std::string& why) const {
    parsed.error(traits_.quotes_buffer_in_errors ? why + buffer_ : why);
    return false;
  }

  bool take_node(std::string_view& rest, fuzz::Parsed& parsed) {
    const std::size_t end = rest.find("\r\n", 1);
    if (end == rest.npos) return false;
    Node node{rest.front(), std::string{rest.substr(1, end - 1)}};
    std::string_view after = rest.substr(end + 2);
    if (!is_any(node.type, "+-:$*_#,(!=%|~>")) return refuse(parsed, "bad type");
    if (is_any(node.type, "$*") && node.text == "-1") node.type = '_';
    if (is_any(node.type, "$!=*%|~>")) {
      std::uint32_t size = 0;
      if (std::from_chars(&rest[1], &rest[end], size).ec != std::errc{}) {
        return refuse(parsed, "bad size");
      }
      node.size = size;
    }
    if (is_any(node.type, "$!=")) {
      if (after.size() < node.size + 2) return false;
      node.text = after.substr(0, node.size);
      after.remove_prefix(std::exchange(node.size, 0) + 2);
    }
    if (is_any(node.type, "%|") && !traits_.reads_pairs_as_elements) node.size *= 2;
    if (node.size > traits_.most_elements) return refuse(parsed, "too many");
    if (node.size > 0 && open_.size() == traits_.deepest_nesting) return refuse(parsed, "too deep");
    if (node.type == '|') ++node.size;
    if (traits_.reserves_count) node.children.reserve(node.size);
    rest = after;
    attach(nodes_.emplace_back(std::move(node)));
    return true;
  }

  void attach(Node& node) {
    if (!open_.empty()) open_.back()->children.push_back(&node);
    open_.push_back(&node);
    while (!open_.empty() && open_.back()->children.size() == open_.back()->size) open_.pop_back();
  }

  // What freeing a tree by recursion does to the stack.
  static void visit_each(const Node& node) {
    for (const Node* child : node.children) visit_each(*child);
  }

  void report(fuzz::Parsed& parsed) const {
    for (std::vector pending{&nodes_.front()}; !pending.empty();) {
      const Node& node = *pending.back();
      pending.pop_back();
      const std::vector<const Node*> children = children_of(node);
      if (node.type == '|' && traits_.drops_attributes) {
        pending.push_back(children.back());
        continue;
      }
      report_one(traits_.has_few_types ? simplified(node) : Node{node.type, node.text},
                 children.size(), parsed);
      pending.insert(pending.end(), children.rbegin(), children.rend());
    }
  }

  [[nodiscard]] std::vector<const Node*> children_of(const Node& node) const {
    std::vector<const Node*> children = node.children;
    const bool reverses = traits_.reverses_what_is_unordered && is_any(node.type, "%~");
    if (reverses) std::ranges::reverse(children);
    if (node.type == '%' && (reverses || traits_.swaps_key_and_value)) {
      for (std::size_t i = 1; i < children.size(); i += 2) std::swap(children[i - 1], children[i]);
    }
    if (node.type == '~' && traits_.drops_repeated_members) {
      const auto same = [](const Node* one, const Node* other) {
        return one->size + other->size == 0 && one->type == other->type && one->text == other->text;
      };
      children.erase(std::unique(children.begin(), children.end(), same), children.end());
    }
    return children;
  }

  static Node simplified(const Node& node) {
    if (node.type == '=')
      return {'$', node.text.substr(std::min<std::size_t>(4, node.text.size()))};
    if (node.type == '#') return {':', node.text == "t" ? "1" : "0"};
    if (node.type == '!') return {'-', node.text};
    if (is_any(node.type, "+(,")) return {'$', node.text};
    return {is_any(node.type, "~>%") ? '*' : node.type, node.text};
  }

  void report_one(const Node& node, std::size_t children, fuzz::Parsed& parsed) const {
    const fuzz::Type type{node.type};
    const char* c_string = node.text.c_str();
    if (is_aggregate(type))
      return parsed.aggregate(type, has_pairs(type) ? children / 2 : children);
    switch (node.type) {
      case '_': return parsed.null();
      case '#': return parsed.boolean(node.text == "t");
      case ',':
        return parsed.floating(traits_.rounds_to_float ? std::strtof(c_string, nullptr)
                                                       : std::strtod(c_string, nullptr));
      case ':': {
        const std::int64_t value = std::strtoll(c_string, nullptr, 10);
        return parsed.integer(traits_.loses_sign_of_lowest && value == INT64_MIN ? INT64_MAX
                                                                                 : value);
      }
      default: return parsed.string(type, traits_.stops_at_nul ? c_string : node.text);
    }
  }

  Traits traits_;
  std::string buffer_;
  std::deque<Node> nodes_;  // of the reply that is being read
  std::vector<Node*> open_;
};

}  // namespace ae::test

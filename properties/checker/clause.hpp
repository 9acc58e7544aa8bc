#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "properties/checker/spec_text.hpp"

// The clauses, read from SPEC.md at compile time, so that the document is their only list.
namespace ae::properties {

enum class Level : std::uint8_t { must, should, may };

constexpr std::string_view name(Level level) {
  return level == Level::must ? "MUST" : level == Level::should ? "SHOULD" : "MAY";
}

namespace spec {

struct Section {
  std::string_view id;
  Level level = Level::must;
  std::string_view title;
  std::string_view text;
};

constexpr std::string_view between(std::string_view text, std::string_view open,
                                   std::string_view close) {
  text.remove_prefix(text.find(open) + open.size());
  return text.substr(0, text.find(close));
}

// A clause is "### ID", a blank line, then "**LEVEL. Title.**" and the rest.
inline constexpr std::string_view heading = "\n### ";
inline constexpr std::string_view version = between(spec_text, "\nVersion ", "\n");

inline constexpr std::size_t count = [] {
  std::size_t found = 0;
  for (auto at = spec_text.find(heading); at != std::string_view::npos;
       at = spec_text.find(heading, at + 1)) {
    ++found;
  }
  return found;
}();

inline constexpr auto sections = [] {
  std::array<Section, count> found{};
  std::string_view rest = spec_text;
  for (Section& section : found) {
    rest.remove_prefix(rest.find(heading) + 1);
    section.id = between(rest, " ", "\n");
    section.text = between(rest, "\n\n", "\n\n#");
    section.title = between(section.text, ". ", ".**");
    for (const Level level : {Level::should, Level::may}) {
      if (between(section.text, "**", ".") == name(level)) section.level = level;
    }
  }
  return found;
}();

}  // namespace spec

class Clause {
 public:
  static constexpr std::size_t count = spec::count;

  // An id that SPEC.md lacks does not compile.
  consteval Clause(const char* id) : index_(find(id).value().index_) {}

  static constexpr std::optional<Clause> find(std::string_view id) {
    for (std::size_t index = 0; index < count; ++index) {
      if (spec::sections[index].id == id) return at(index);
    }
    return std::nullopt;
  }
  static constexpr Clause at(std::size_t index) { return Clause{index}; }

  [[nodiscard]] constexpr std::size_t index() const { return index_; }
  [[nodiscard]] constexpr std::string_view id() const { return spec::sections[index_].id; }
  [[nodiscard]] constexpr Level level() const { return spec::sections[index_].level; }
  [[nodiscard]] constexpr std::string_view title() const { return spec::sections[index_].title; }
  [[nodiscard]] constexpr std::string_view text() const { return spec::sections[index_].text; }

  // The usual cause and remedy, of a clause that real copies of ae break; otherwise empty.
  [[nodiscard]] constexpr std::string_view remedy() const {
    constexpr std::string_view label = "*Remedy:* ";
    const std::size_t at = text().find(label);
    return at == std::string_view::npos ? "" : text().substr(at + label.size());
  }

  constexpr auto operator<=>(const Clause&) const = default;

 private:
  constexpr explicit Clause(std::size_t index) : index_(index) {}

  std::size_t index_;
};

inline constexpr auto all_clauses = []<std::size_t... index>(std::index_sequence<index...>) {
  return std::array{Clause::at(index)...};
}(std::make_index_sequence<Clause::count>{});

class ClauseSet {
 public:
  constexpr ClauseSet() = default;
  ClauseSet(std::initializer_list<Clause> clauses) {
    for (const Clause clause : clauses) insert(clause);
  }

  static ClauseSet all() { return ClauseSet{Members{}.set()}; }

  void insert(Clause clause) { members_[clause.index()] = true; }
  void erase(Clause clause) { members_[clause.index()] = false; }
  [[nodiscard]] bool empty() const { return members_.none(); }
  [[nodiscard]] bool contains(Clause clause) const { return members_[clause.index()]; }
  [[nodiscard]] bool includes(const ClauseSet& other) const { return (other - *this).empty(); }

  ClauseSet operator|(const ClauseSet& other) const { return ClauseSet{members_ | other.members_}; }
  ClauseSet operator&(const ClauseSet& other) const { return ClauseSet{members_ & other.members_}; }
  ClauseSet operator-(const ClauseSet& other) const {
    return ClauseSet{members_ & ~other.members_};
  }

  // In the order of SPEC.md.
  [[nodiscard]] std::vector<Clause> clauses() const {
    std::vector<Clause> listed;
    for (const Clause clause : all_clauses) {
      if (contains(clause)) listed.push_back(clause);
    }
    return listed;
  }

 private:
  using Members = std::bitset<Clause::count>;

  explicit ClauseSet(const Members& members) : members_(members) {}

  Members members_;
};

// How often each clause's precondition arose. A clause that was never reached has not passed.
class Reach {
 public:
  std::uint64_t& operator[](Clause clause) { return counts_[clause.index()]; }
  std::uint64_t operator[](Clause clause) const { return counts_[clause.index()]; }

 private:
  std::array<std::uint64_t, Clause::count> counts_{};
};

}  // namespace ae::properties

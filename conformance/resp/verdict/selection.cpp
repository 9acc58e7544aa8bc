#include "conformance/resp/verdict/selection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "conformance/resp/cases/keys.hpp"
#include "resp/store/store.hpp"

namespace ae::conformance {
namespace {

std::string_view reason_for(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::lacks_a_command: return "the server lacks a command that is needed";
    case Obstacle::other_databases: return "the server does not have exactly 16 databases";
    case Obstacle::not_disposable: return "other data could be reached; --disposable allows that";
    case Obstacle::cannot_delete: return "without DEL, keys would stay; --disposable allows that";
    case Obstacle::cannot_be_emptied:
      return "the keys cannot be marked, and the server is a cluster or cannot be emptied";
    case Obstacle::wire_only: return "--wire-only does not judge commands";
    case Obstacle::fatal: return "the server is known to die of such input";
    case Obstacle::known_difference:
      return "a difference that is reported already would show again";
    case Obstacle::splits_fail: break;
  }
  return "the server is already seen to fail on requests that are split";
}

bool selects_alike(const Request& select, std::size_t databases) {
  if (databases == resp::Store::database_count || select.words.size() != 2) return true;
  const auto index = resp::parse_integer(select.words[1]);
  return index >= 0 && std::cmp_less(*index, std::min(databases, resp::Store::database_count));
}

bool holds_any(const std::set<Rule>& some, const std::set<Rule>& others) {
  return std::ranges::any_of(others, [&](Rule rule) { return some.contains(rule); });
}

}  // namespace

Selection::Selection(const RespPlan& plan, const Abilities& abilities, bool can_restart)
    : plan_(plan), abilities_(abilities) {
  if (can_restart || plan.own_cases || !plan.known.contains(Rule::alive)) return;
  // A death would end the run. The list names the clause that it came with, or else any may be it.
  fatal_ = plan.known;
  for (const Rule universal : {Rule::alive, Rule::wording, Rule::well_formed})
    fatal_.erase(universal);
  const bool names_none = std::ranges::none_of(plan.known, is_hostile);
  if (names_none) fatal_.insert({Rule::empty, Rule::declared_size, Rule::malformed});
  if (fatal_.contains(Rule::malformed)) fatal_.insert({Rule::early_refusal, Rule::leading_zeros});
}

std::optional<Obstacle> Selection::fit(Request& request) const {
  const std::string command = request.command();
  if (abilities_.unasked.contains(command)) return Obstacle::wire_only;
  if (abilities_.lacking.contains(command)) return Obstacle::lacks_a_command;
  if (command == "SELECT" && !selects_alike(request, abilities_.databases)) {
    return Obstacle::other_databases;
  }
  if (abilities_.can_be_emptied && !abilities_.is_cluster) return std::nullopt;

  if (!plan_.disposable && writes_keys(request) && abilities_.lacking.contains("DEL")) {
    return Obstacle::cannot_delete;
  }
  if (auto own = marked(request)) {
    request = std::move(*own);
    return std::nullopt;
  }
  if (!plan_.disposable) return Obstacle::not_disposable;
  const bool has_no_keys = !request.is_command() || command.starts_with("FLUSH") ||
                           (command == "DBSIZE" && abilities_.can_be_emptied);
  return has_no_keys ? std::nullopt : std::optional{Obstacle::cannot_be_emptied};
}

bool Selection::is_wanted(const Case& one) const {
  if (plan_.own_cases || is_wanted(Rule::alive) || is_wanted(one.aim)) return true;
  const bool is_wanted_cut = is_wanted(rule_for(one, Trait::cuts));
  if (is_hostile(one.aim)) return is_wanted_cut && rule_for(one, Trait::cuts) != Rule::split;
  return is_wanted_cut || holds_any(plan_.wanted, rules_tested_by(one));
}

void Selection::leave_out(const Case& one, Obstacle obstacle) {
  ++left_out_[obstacle];
  for (const Rule rule : rules_tested_by(one)) obstacle_to_.try_emplace(rule, obstacle);
  obstacle_to_.try_emplace(rule_for(one, Trait::cuts), obstacle);
}

std::optional<Case> Selection::fitted(Case one) {
  if (!is_wanted(one)) return std::nullopt;
  std::optional<Obstacle> obstacle;
  if (plan_.wire_only && is_about_commands(one.aim)) {
    obstacle = Obstacle::wire_only;
  } else if (!fatal_.empty() && holds_any(fatal_, rules_tested_by(one))) {
    obstacle = Obstacle::fatal;
  }
  for (Request& request : one.requests) {
    if (!obstacle) obstacle = fit(request);
  }
  if (obstacle) {
    leave_out(one, *obstacle);
    return std::nullopt;
  }
  if (avoided_.contains(Rule::multibulk) && one.aim != Rule::multibulk) one.pipelined = false;
  return one;
}

bool Selection::drop_a_known_difference(Case& stream) const {
  if (wrong_shapes_.empty()) return false;
  // Within a transaction, all that a request is owed at once is QUEUED.
  for (const Case& view : {stream, without(stream, Trait::transaction)}) {
    const std::vector<std::string_view> replies = view.replies();
    for (std::size_t i = 0; i < replies.size(); ++i) {
      if (!std::ranges::contains(wrong_shapes_, Shape{view.requests[i], replies[i]})) continue;
      std::erase_if(stream.requests,
                    [&](const Request& one) { return one.bytes == view.requests[i].bytes; });
      stream = modelled(std::move(stream));
      return true;
    }
  }
  return false;
}

std::optional<Case> Selection::trimmed(Case stream) {
  if (fatal_.contains(stream.aim)) {
    leave_out(stream, Obstacle::fatal);
    return std::nullopt;
  }
  std::set<Obstacle> met;
  std::vector<Request> kept;
  for (Request& request : stream.requests) {
    auto obstacle = fit(request);
    if (obstacle && request.form == Form::inline_words) {
      request = multibulk(std::move(request.words));  // whose keys can always be marked
      obstacle = fit(request);
    }
    if (obstacle) met.insert(*obstacle);
    if (!obstacle) kept.push_back(std::move(request));
  }
  stream.requests = std::move(kept);
  stream = modelled(std::move(stream));

  for (const Trait trait : all_traits) {
    if (!has(stream, trait)) continue;
    const Rule rule = rule_for(stream, trait);
    const bool serves_another =
        is_wanted(Rule::alive) || (trait == Trait::tail && is_wanted(Rule::split_malformed));
    const bool is_unwanted = is_hostile(rule) && !is_wanted(rule) && !serves_another;
    if (fatal_.contains(rule)) met.insert(Obstacle::fatal);
    if (avoided_.contains(rule)) met.insert(Obstacle::known_difference);
    if (is_unwanted || fatal_.contains(rule) || avoided_.contains(rule)) {
      stream = without(std::move(stream), trait);
    }
  }
  while (drop_a_known_difference(stream)) met.insert(Obstacle::known_difference);

  if (!is_wanted(stream)) return std::nullopt;
  if (stream.requests.empty()) {
    if (!met.empty()) leave_out(stream, *met.begin());
    return std::nullopt;
  }
  for (const Obstacle obstacle : met) ++left_out_in_part_[obstacle];
  return stream;
}

bool Selection::is_to_be_cut(const Case& in_pieces) {
  const Rule rule = rule_for(in_pieces, Trait::cuts);
  if (!is_wanted(rule) && !is_wanted(Rule::alive) && !is_wanted(in_pieces.aim)) return false;
  const bool would_fail = avoided_.contains(rule) || avoided_.contains(Rule::split) ||
                          (cuts_only_small_requests_ && has(in_pieces, Trait::size));
  if (!fatal_.contains(rule) && !would_fail) return true;
  const Obstacle obstacle = fatal_.contains(rule) ? Obstacle::fatal : Obstacle::splits_fail;
  ++left_out_[obstacle];
  obstacle_to_.try_emplace(rule, obstacle);
  return false;
}

void Selection::steer_around(const Finding& finding) {
  if (finding.rule == Rule::wording) return;
  if (finding.is_fatal() && is_hostile(finding.rule)) fatal_.insert(finding.rule);
  if (finding.rule == Rule::split && has(finding.witness, Trait::size)) {
    cuts_only_small_requests_ = true;
  } else if (finding.trait && finding.trait != Trait::misuse &&
             finding.trait != Trait::transaction) {
    // Those two lie in many requests, and a server is seldom wrong about them all.
    avoided_.insert(finding.trait == Trait::tail ? finding.rule
                                                 : rule_for(finding.witness, *finding.trait));
  } else if (finding.witness.is_modelled) {
    wrong_shapes_.push_back(finding.shape());
  }
}

void Selection::account(Report& report) const {
  for (const auto& [obstacle, cases] : left_out_) {
    report.left_out.push_back({cases, std::string{reason_for(obstacle)}});
  }
  for (const auto& [obstacle, cases] : left_out_in_part_) {
    report.left_out.push_back({cases, fmt::format("only in part, where {}", reason_for(obstacle))});
  }
  for (const auto& [rule, obstacle] : obstacle_to_) {
    Row& row = report.rows.at(static_cast<std::size_t>(rule));
    if (row.outcome != Outcome::not_reached) continue;
    row.outcome = obstacle == Obstacle::lacks_a_command ? Outcome::unsupported : Outcome::left_out;
    row.detail = reason_for(obstacle);
  }
  // A run that was to replay these cases must not pass without them.
  if (plan_.own_cases && left_out_.contains(Obstacle::not_disposable) &&
      report.stopped_because.empty()) {
    report.stopped_because = "some of these cases need --disposable";
  }
}

}  // namespace ae::conformance

#include "conformance/resp/verdict/blame.hpp"

#include <algorithm>

#include "conformance/resp/cases/keys.hpp"
#include "conformance/resp/replies.hpp"

namespace ae::conformance {
namespace {

using Kind = Difference::Kind;

const Request& culprit_of(const Case& one, const Difference& difference) {
  static const Request none{Form::empty, {}};
  return one.requests.empty() ? none : one.requests.at(difference.at);
}

// A wrong value tells of the wire only if the server had nothing to do but send it back.
bool is_a_reflection(const Case& one, const Request& request) {
  const std::string command = request.command();
  const bool stands_in_for_echo = (command == "PING" && request.words.size() == 2) ||
                                  (command == "GET" && request.words.back() == blank_mark);
  return command == "ECHO" || (stands_in_for_echo && !is_about_commands(one.aim));
}

bool tells_of_the_wire(const Case& one, const Difference& difference) {
  const Request& culprit = culprit_of(one, difference);
  return difference.is_out_of_step() || !culprit.is_command() || is_a_reflection(one, culprit);
}

// Redis queues some mistakes, and refuses them only at EXEC.
bool is_misuse_alone(const Request& request) {
  return is_misuse(request, modelled({.name = {}, .requests = {request}}).expected.bytes);
}

// Inline and empty requests are only a SHOULD, so no MUST is broken by what needs one. And that one
// request spoils the next says more about that request than about pipelines.
int precedence(Trait trait, const Case& one) {
  const Rule rule = rule_for(one, trait);
  return rule == Rule::inline_form || rule == Rule::empty ? 0 : trait == Trait::pipelining ? 2 : 1;
}

// Nothing breaks a MAY. But its input is malformed, and must do no harm to anything else.
Rule breakable(Rule rule) {
  return clause_of(rule).level == properties::Level::may ? Rule::malformed : rule;
}

Rule rule_for_misuse(const Case& one, const Difference& difference) {
  if (difference.is_out_of_step()) return Rule::wrong_arguments;
  const bool is_about_versions = one.replies().at(difference.at).starts_with("-NOPROTO");
  return is_about_versions ? Rule::unknown_version : Rule::misuse;
}

// The clause that is broken if the failure needs this trait; nothing if that shows too little.
std::optional<Rule> rule_shown_by(Trait trait, const Case& one, const Difference& difference) {
  const Kind kind = difference.kind;
  const Request& culprit = culprit_of(one, difference);
  switch (trait) {
    case Trait::tail:
      // It is dealt with rightly when alone, so the fault lies in how a refusal follows replies.
      if (one.commands() > 0 && one.requests.back().form != Form::unfinished)
        return Rule::malformed;
      break;
    case Trait::pipelining:
      if (kind == Kind::extra && one.expected.closed) return std::nullopt;  // QUIT's affair
      break;
    case Trait::size:
      if (kind == Kind::refused || (kind == Kind::closed && difference.follows_an_error)) {
        return Rule::limits;
      }
      if (!tells_of_the_wire(one, difference)) return std::nullopt;
      break;
    case Trait::binary:
      if (!is_a_reflection(one, culprit) && kind != Kind::extra) return std::nullopt;
      break;
    case Trait::hello:
      if (kind == Kind::garbled) return Rule::well_formed;
      if (culprit.command() == "HELLO" && kind != Kind::death) return Rule::greeting;
      break;
    case Trait::transaction:
      if (kind == Kind::garbled) return Rule::well_formed;
      if (kind == Kind::refused && culprit.command() != "EXEC" && culprit.command() != "DISCARD" &&
          is_misuse_alone(culprit))
        return Rule::misuse;
      break;
    case Trait::misuse:
      return kind == Kind::garbled ? Rule::well_formed : rule_for_misuse(one, difference);
    default: break;
  }
  return breakable(rule_for(one, trait));
}

}  // namespace

Shape::Shape(const Request& request, std::string_view reply)
    : command(request.command()),
      words(request.words.size()),
      outcome(reply.substr(0, is_error(reply) ? reply.find('\'') : 1)) {}

Shape Finding::shape() const {
  const std::vector<std::string_view> replies = witness.replies();
  if (replies.empty()) return {culprit_of(witness, difference), {}};
  // The harm that a mistake does may show only later.
  std::size_t at = difference.at;
  while (trait == Trait::misuse && at > 0 && !is_misuse(witness.requests[at], replies[at])) --at;
  return {witness.requests[at], replies[at]};
}

std::optional<Finding> blame(Examiner& examiner, Case one, Patience patience) {
  // A server with threads may read two pieces as one, and then an experiment would pass by luck.
  one.lingers = one.cuts().size() <= 256;
  Difference difference = examiner.examine(one, patience);
  if (difference.degree() == Difference::Degree::none) return std::nullopt;
  if (difference.kind == Kind::wording) return Finding{Rule::wording, std::move(one), difference};

  const auto still_fails = [&](Case plainer) {
    if (plainer.requests.empty()) return false;
    Difference now = examiner.examine(plainer, patience);
    if (now.degree() < difference.degree()) return false;
    one = std::move(plainer);
    difference = std::move(now);
    return true;
  };
  // A second fault further on would keep the case failing, whatever was taken out.
  if (one.is_modelled && difference.at + 1 < one.requests.size()) {
    Case start = one;
    start.requests.resize(difference.at + 1, {});
    still_fails(modelled(std::move(start)));
  }
  if (has(one, Trait::tail) && one.requests.size() > 1) {
    Case end = one;
    end.requests = {one.requests.back()};
    still_fails(modelled(std::move(end)));
  }
  std::vector<Trait> needed;
  for (const Trait trait : all_traits) {
    if (has(one, trait) && !still_fails(without(one, trait))) needed.push_back(trait);
  }
  std::erase_if(needed, [&](Trait trait) { return !has(one, trait); });
  std::ranges::sort(needed, {},
                    [&](Trait trait) { return std::pair{precedence(trait, one), trait}; });
  for (const Trait trait : needed) {
    if (const auto rule = rule_shown_by(trait, one, difference)) {
      return Finding{*rule, std::move(one), difference, trait};
    }
  }
  const Rule rule = difference.kind == Kind::garbled
                        ? Rule::well_formed
                        : rule_for_command(one, culprit_of(one, difference));
  return Finding{rule, std::move(one), difference};
}

Finding at_face_value(Case one, Difference difference) {
  Rule rule = breakable(one.aim);
  if (difference.kind == Kind::wording) {
    rule = Rule::wording;
  } else if (difference.kind == Kind::death && !one.is_modelled) {
    rule = Rule::alive;  // it may hold any command, so its aim is only a guess
  } else if (has(one, Trait::cuts) && culprit_of(one, difference).form == Form::inline_words) {
    rule = Rule::inline_form;
  } else if (!has(one, Trait::cuts) && !tells_of_the_wire(one, difference)) {
    rule = rule_for_command(one, culprit_of(one, difference));
  }
  return {rule, std::move(one), std::move(difference)};
}

}  // namespace ae::conformance

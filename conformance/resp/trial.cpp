#include "conformance/resp/trial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>

#include "conformance/resp/clauses.hpp"
#include "conformance/resp/comparison.hpp"
#include "conformance/resp/fragments.hpp"
#include "sim_poller/shrinking.hpp"
#include "sim_poller/text/quoting.hpp"

namespace ae::conformance {
namespace {

using namespace std::chrono_literals;
using sim::Choices;
using sim::fewest;
using Degree = Difference::Degree;

enum class Symptom : std::uint8_t { wrong, wording, split };

struct Finding {
  Symptom symptom;
  Case witness;
  std::string detail;

  [[nodiscard]] Rule rule() const {
    if (symptom == Symptom::wording) return Rule::wording;
    if (symptom == Symptom::wrong) return rule_for(witness);
    return is_malformed(witness) ? Rule::split_malformed : Rule::split;
  }
};

class Trial {
 public:
  Trial(ServerUnderTest& server, const TrialPlan& plan) : server_(server), plan_(plan) {}

  Report run() && {
    try {
      run_cases();
      run_streams();
      server_.look_for_keys();
    } catch (const Unresponsive& reason) {
      record(Rule::alive, running_, reason.what());
      report_.stopped_because = "the server stopped answering";
    }
    for (const auto& [rule, names] : also_failing_) {
      row(rule).detail += fmt::format(" (also failing: {})", fmt::join(names, ", "));
    }
    for (const Rule rule : skipped_) {
      if (row(rule).outcome != Outcome::not_reached) continue;
      row(rule).outcome = Outcome::unsupported;
      row(rule).detail = "needs commands that were left out";
    }
    return std::move(report_);
  }

 private:
  [[nodiscard]] bool is_ours(std::uint64_t number) const {
    return number % plan_.shards == plan_.shard;
  }

  // They take about a second, and every shard needs them to reach every clause.
  void run_cases() {
    for (const Case& one : plan_.cases) {
      if (!server_.can_take(one.send)) {
        skipped_.insert(rule_for(one));
      } else {
        judge(one.cuts.empty() ? a_byte_at_a_time(one) : one, {});
      }
    }
  }

  // One wrong command would spoil most streams, so they end with the first that is wrong.
  void run_streams() {
    sim::Random seeds{plan_.seed};
    for (std::uint64_t number = 0; number < plan_.streams && !is_broken(Rule::streams); ++number) {
      Choices choices{seeds.next()};
      if (!is_ours(number)) continue;
      Stream stream = generate_cut_stream(choices);
      std::erase_if(stream, [&](const CutRequest& one) { return !server_.can_take(one.bytes); });
      const Case one = case_of(fmt::format("stream-{}", number + 1), stream);
      if (!is_broken(rule_for(one))) judge(one, stream);
    }
  }

  // `stream` is what the case was made of, if it was generated.
  void judge(const Case& one, const Stream& stream) {
    if (plan_.interrupted()) throw Stopped("it was interrupted, and has removed its keys");
    if (++report_.cases % 32 == 0) server_.look_for_keys();
    const Case whole = with_cuts(one, {});
    const Difference difference = difference_on(whole, plan_.patience);
    reach(Rule::alive);
    if (difference.degree == Degree::substance) {
      return investigate({Symptom::wrong, whole, difference.detail}, stream);
    }
    reach(rule_for(one));
    if (one.expected.bytes.starts_with('-') || expects(one, "\r\n-")) reach(Rule::wording);
    if (difference.degree == Degree::wording) {
      investigate({Symptom::wording, whole, difference.detail}, stream);
    }

    Finding in_pieces{Symptom::split, one, {}};
    if (is_broken(Rule::split) || is_broken(in_pieces.rule())) return;
    const Difference when_split = difference_on(one, plan_.patience);
    reach(in_pieces.rule());
    if (when_split.degree <= difference.degree) return;
    in_pieces.detail = when_split.detail;
    investigate(in_pieces, stream);
  }

  Difference difference_on(const Case& one, Patience patience) {
    running_ = one;
    const auto began = std::chrono::steady_clock::now();
    const Answer answer = server_.run(one, patience);
    // TTL rounds to the nearest second.
    const auto elapsed = round<std::chrono::seconds>(std::chrono::steady_clock::now() - began);
    return compare(one.expected, answer, commands_in(one.send).contains("TTL") ? elapsed : 0s);
  }

  std::optional<Finding> reproduce(Symptom symptom, const Case& one, Patience patience) {
    const Case whole = with_cuts(one, {});
    const Difference difference = difference_on(whole, patience);
    if (symptom != Symptom::split) {
      const Degree sought = symptom == Symptom::wrong ? Degree::substance : Degree::wording;
      if (difference.degree != sought) return std::nullopt;
      return Finding{symptom, whole, difference.detail};
    }
    const Difference when_split = difference_on(one, patience);
    if (when_split.degree <= difference.degree) return std::nullopt;
    return Finding{symptom, one, when_split.detail};
  }

  // Each attempt that stalls costs its patience, so the search has little, and its result stands
  // only if it fails again with the whole of it.
  Finding shrunk(const Finding& found, const Stream& stream) {
    const auto fails = [&](const Case& one) {
      return reproduce(found.symptom, one, plan_.patience / 20).has_value();
    };
    Case smallest = found.witness;
    if (!stream.empty()) {
      const auto named = [&](const Stream& some) { return case_of(found.witness.name, some); };
      smallest = named(fewest(stream, [&](const Stream& some) { return fails(named(some)); }));
    }
    if (found.symptom == Symptom::split) {
      smallest.cuts =
          fewest(smallest.cuts, [&](const auto& cuts) { return fails(with_cuts(smallest, cuts)); });
    } else if (stream.empty()) {
      return found;
    }
    return reproduce(found.symptom, smallest, plan_.patience).value_or(found);
  }

  void investigate(const Finding& found, const Stream& stream) {
    if (is_broken(found.rule())) {
      if (stream.empty()) {
        also_failing_[found.rule()].push_back(sim::in_quotes(found.witness.name));
      }
      return;
    }
    // The blame may move, as when a malformed request that played no part falls away.
    const Finding least = shrunk(found, stream);
    record(least.rule(), least.witness, least.detail);
  }

  Row& row(Rule rule) { return report_.rows[static_cast<std::size_t>(rule)]; }
  bool is_broken(Rule rule) { return row(rule).outcome == Outcome::broken; }

  void reach(Rule rule) {
    ++row(rule).reach;
    if (!is_broken(rule)) row(rule).outcome = Outcome::passed;
  }

  void record(Rule rule, const Case& witness, const std::string& detail) {
    if (is_broken(rule)) return;
    row(rule).outcome = Outcome::broken;
    row(rule).detail = detail;
    row(rule).reproducer = as_line(witness);
    row(rule).found_after = report_.cases;
    for (Row& other : report_.rows) other.hidden = true;
  }

  ServerUnderTest& server_;
  const TrialPlan& plan_;
  Report report_{
      .tool = "resp-conform", .spec_version = "1.0", .subject = {}, .rows = blank_rows()};
  Case running_;
  std::set<Rule> skipped_;
  std::map<Rule, std::vector<std::string>> also_failing_;
};

}  // namespace

std::vector<std::string> resp_clause_ids() {
  std::vector<std::string> ids;
  for (const Row& row : blank_rows()) ids.push_back(row.id);
  return ids;
}

Report try_server(ServerUnderTest& server, const TrialPlan& plan) {
  Report report = Trial{server, plan}.run();
  report.subject = server.address();
  if (!server.version().empty()) report.subject += fmt::format(" ({})", server.version());
  if (!server.missing_commands().empty()) {
    report.dialect = fmt::format("lacks {}", fmt::join(server.missing_commands(), " "));
    report.partial = true;
  }
  if (!server.is_disposable()) {
    report.dialect += report.dialect.empty() ? "" : "; ";
    report.dialect += "not --disposable, so cases that could reach others' data were left out";
  }
  return report;
}

}  // namespace ae::conformance

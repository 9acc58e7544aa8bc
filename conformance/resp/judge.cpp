#include "conformance/resp/judge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "conformance/resp/cases/built_in.hpp"
#include "conformance/resp/cases/case_file.hpp"
#include "conformance/resp/cases/generated.hpp"
#include "conformance/resp/verdict/ledger.hpp"
#include "conformance/resp/verdict/selection.hpp"
#include "conformance/resp/verdict/shrinker.hpp"
#include "conformance/resp/verdict/survey.hpp"
#include "sim_poller/shrinking.hpp"

namespace ae::conformance {
namespace {

using namespace std::chrono_literals;
using Degree = Difference::Degree;

class ServerJudge {
 public:
  ServerJudge(Transport& transport, const RespPlan& plan)
      : transport_(transport),
        plan_(plan),
        quick_(std::max<Patience>(plan.timeout / 20, 20ms)),
        server_(transport, plan.access, plan.timeout),
        examiner_(server_, plan),
        survey_(server_, examiner_, plan),
        selection_(plan, survey_.abilities(), transport.owns_the_server()),
        ledger_(plan.wire_only) {}

  Report run() && {
    std::string stopped_because;
    try {
      survey_.find_databases();
      refuse_data();
      survey_.find_commands();
      run_cases();
      look_for_other_keys(SIZE_MAX);
    } catch (const Stopped& reason) {
      stopped_because = reason.what();
    }
    const std::optional<Death>& death = examiner_.death;
    const bool is_gone = death && death->is_final;
    if (is_gone || (death && !has_reported_a_death())) {
      ledger_.record(at_face_value(death->during, death->difference));
    }
    if (!is_gone) server_.remove_stragglers();
    return report(std::move(stopped_because));
  }

 private:
  // Whatever can end a server goes last, in case it does not come back.
  void run_cases() {
    std::vector<Case> tame = plan_.own_cases.value_or(std::vector<Case>{});
    std::vector<Case> hostile;
    if (!plan_.own_cases) {
      for (Case& one : built_in_cases(survey_.abilities())) {
        (is_hostile(one.aim) ? hostile : tame).push_back(std::move(one));
      }
    }
    for (const Temper temper : {Temper::tame, Temper::hostile}) {
      // Every shard has them all, since it needs them to reach every clause.
      for (Case& one : temper == Temper::tame ? tame : hostile) {
        if (auto fitted = selection_.fitted(std::move(one))) judge(*fitted, ways_to_cut(*fitted));
      }
      if (!plan_.own_cases) run_streams(temper);
    }
  }

  void run_streams(Temper temper) {
    sim::Random seeds{plan_.seed};
    for (std::uint64_t number = 1; number <= plan_.streams; ++number) {
      sim::Choices choose{seeds.next()};
      if ((number - 1) % plan_.shards != plan_.shard) continue;
      if (choose.one_in(3) != (temper == Temper::hostile)) continue;
      const auto judge_stream = [&](Case stream) {
        if (auto one = selection_.trimmed(std::move(stream))) {
          judge(*one, {random_cuts(*one, choose)});
        }
      };
      if (plan_.wire_only || choose.one_in(3)) {
        judge_stream(stream_of_words(fmt::format("words-{}", number), temper,
                                     survey_.abilities().mirror, choose));
      }
      if (!plan_.wire_only) {
        judge_stream(stream_of_commands(fmt::format("stream-{}", number), temper, choose));
      }
    }
  }

  // The case is cut in place, since some are many megabytes long.
  void judge(Case& one, const std::vector<Cuts>& ways) {
    if (ledger_.count_a_case() % 64 == 0) look_for_other_keys(16);
    const auto began = transport_.now();
    const Rule aim = one.aim;
    const auto cut = [&](const Cuts& cuts) -> Case& {
      one.aim = aim;
      return one = with_cuts(std::move(one), cuts);
    };
    // A refusal in the wrong manner is still one, which must then come however the request is cut.
    if (judge_whole(cut({})) < Degree::substance) {
      for (const Cuts& cuts : ways) {
        if (!judge_in_pieces(cut(cuts))) break;
      }
      if (transport_.injects_faults()) judge_disturbed(cut({}));
    }
    // An experiment, or a question of the survey, may have ended the server by the way.
    if (examiner_.death && !has_reported_a_death()) {
      const Death death = *examiner_.death;
      investigate(death.during, death.difference, plan_.timeout);
    }
    ledger_.add_time(aim, transport_.now() - began);
  }

  Degree judge_whole(const Case& one) {
    // Each stall costs its patience, and a broken clause is likely to bring more.
    const Patience patience = ledger_.is_broken(one.aim) ? quick_ : plan_.timeout;
    const Difference difference = examiner_.examine(one, patience);
    if (difference.degree() <= Degree::wording) {
      for (const Rule rule : rules_tested_by(one)) ledger_.reach(rule, difference.detail);
    }
    const bool is_old_wording =
        difference.degree() == Degree::wording && ledger_.is_broken(Rule::wording);
    if (difference.degree() != Degree::none && !is_old_wording) {
      ledger_.reach(Rule::alive);
      if (const auto finding = investigate(one, difference, patience)) go_around(*finding, one);
    }
    remember(one);
    return difference.degree();
  }

  // False if other ways to cut it would show nothing new.
  bool judge_in_pieces(Case& one) {
    if (!has(one, Trait::cuts) || !selection_.is_to_be_cut(one)) return false;
    const Rule rule = rule_for(one, Trait::cuts);
    if (one.connections == 1) one.aim = rule;
    const Difference difference = examiner_.examine(one, plan_.timeout);
    if (difference.degree() < Degree::substance) {
      ledger_.reach(rule);
      return true;
    }
    investigate(one, difference, plan_.timeout);
    return false;
  }

  // A server may write its last words with one call and then close, so such cases are spared.
  void judge_disturbed(Case& one) {
    if (one.expected.closed || one.half_close || one.tail() != nullptr) return;
    one.short_writes = !ledger_.is_broken(Rule::slow_reader);
    one.other_resets = !ledger_.is_broken(Rule::connections);
    if (!one.short_writes && !one.other_resets) return;
    const Difference difference = examiner_.examine(one, plan_.timeout);
    if (difference.degree() >= Degree::substance) investigate(one, difference, plan_.timeout);
  }

  // The case may still reach its own clause without what tripped it up.
  void go_around(const Finding& finding, const Case& one) {
    if (ledger_.is_reached(one.aim) || ledger_.is_broken(one.aim)) return;
    if (plan_.wire_only && is_about_commands(finding.rule)) {
      return selection_.leave_out(one, Obstacle::wire_only);
    }
    ledger_.note_in_the_way(one.aim, finding.rule);
    for (const Trait trait : {Trait::pipelining, Trait::size, Trait::binary}) {
      if (finding.trait == trait && has(one, trait) && rule_for(one, trait) != one.aim) {
        judge_whole(without(one, trait));
      }
    }
  }

  // The search has little patience, and its result stands only if it repeats with all of it.
  std::optional<Finding> investigate(const Case& one, const Difference& seen, Patience waited) {
    for (const Patience patience : {quick_, plan_.timeout}) {
      std::optional<Finding> finding = blame(examiner_, one, patience);
      if (!finding) continue;
      const bool is_news = ledger_.is_news(*finding);
      // Only a short stream shows which request to steer around.
      if (is_news || (one.aim == Rule::streams && finding->is_fatal()) ||
          finding->trait == Trait::transaction) {
        const Case smallest = shrunk(examiner_, *finding, patience);
        auto again = blame(examiner_, smallest, is_news ? plan_.timeout : patience);
        if (!again || !is_the_same_fault(*again, *finding)) continue;
        finding = std::move(again);
      }
      ledger_.record(*finding);
      selection_.steer_around(*finding);
      return finding;
    }
    const bool may_be_slowness = seen.kind == Difference::Kind::stalled ||
                                 seen.kind == Difference::Kind::left_open ||
                                 seen.kind == Difference::Kind::badly_refused;
    if (waited == plan_.timeout || !may_be_slowness) record_what_does_not_repeat(one, seen);
    return std::nullopt;
  }

  // Nothing that was seen is dropped.
  void record_what_does_not_repeat(const Case& one, const Difference& seen) {
    Finding finding = at_face_value(one, seen);
    if (!ledger_.is_news(finding)) return ledger_.record(finding);
    const auto fails_after = [&](const std::vector<Case>& earlier) {
      for (const Case& each : earlier) {
        if (examiner_.examine(each, plan_.timeout).degree() == Degree::death) return true;
      }
      return examiner_.examine(one, plan_.timeout).degree() >= seen.degree();
    };
    std::vector<Case> earlier;
    if (fails_after(recent_)) earlier = sim::fewest(recent_, fails_after);
    std::string lines;
    for (const Case& each : earlier) lines += as_line(each);
    finding.difference.detail +=
        earlier.empty() ? ", though not every time" : ", though only after what is sent before it";
    // That this very case was the cause has not been shown.
    if (finding.is_fatal()) finding.rule = Rule::alive;
    ledger_.record(finding, lines);
  }

  void remember(const Case& one) {
    constexpr std::size_t most = 8;
    if (recent_.size() == most) recent_.erase(recent_.begin());
    recent_.push_back(one);
  }

  [[nodiscard]] bool has_reported_a_death() const { return ledger_.is_broken(Rule::alive); }

  // A case may end a faulty server, and all that it holds in memory would be lost.
  void refuse_data() {
    if (plan_.disposable) return;
    if (const auto place = survey_.place_of_any_key(SIZE_MAX)) {
      throw std::runtime_error(fmt::format(
          "{} holds data in {}. Nothing was changed. Start an empty server on another port, or "
          "pass --disposable if its data may be erased",
          transport_.address(), *place));
    }
  }

  void look_for_other_keys(std::size_t databases) {
    if (plan_.disposable || !survey_.place_of_any_key(databases)) return;
    server_.remove_stragglers();
    if (const auto place = survey_.place_of_any_key(databases)) {
      throw Stopped(fmt::format(
          "keys have appeared in {} that resp-conform did not write, or that DEL did not remove; "
          "they were left as they are",
          *place));
    }
  }

  [[nodiscard]] std::string dialect() const {
    const Abilities& abilities = survey_.abilities();
    Words notes;
    if (plan_.wire_only) notes.emplace_back("the wire only");
    if (!abilities.lacking.empty()) {
      notes.push_back(fmt::format("lacks {}", fmt::join(abilities.lacking, " ")));
    }
    if (abilities.is_cluster) notes.emplace_back("a node of a cluster");
    if (abilities.databases == 1) notes.emplace_back("one database");
    if (abilities.mirror == Mirror::ping) notes.emplace_back("PING stands in for ECHO");
    if (abilities.mirror == Mirror::set_and_get)
      notes.emplace_back("SET and GET stand in for ECHO");
    return fmt::format("{}", fmt::join(notes, "; "));
  }

  Report report(std::string stopped_because) {
    Report report = ledger_.report();
    report.stopped_because = std::move(stopped_because);
    selection_.account(report);
    report.subject = transport_.address();
    if (const std::string& name = survey_.abilities().name; !name.empty()) {
      report.subject += fmt::format(" ({})", name);
    }
    report.dialect = dialect();
    if (report.cases == 0 && plan_.own_cases && report.stopped_because.empty()) {
      report.stopped_because = "every case was left out";
    }
    for (Row& row : report.rows) {
      if (row.outcome != Outcome::not_reached || !row.detail.empty()) continue;
      row.detail = report.stopped_because.empty() ? "no case reached it" : "the run stopped first";
    }
    Row& split = report.rows.at(static_cast<std::size_t>(Rule::split_malformed));
    if (split.outcome == Outcome::not_reached && ledger_.is_broken(Rule::malformed) &&
        report.stopped_because.empty() && !plan_.own_cases) {
      split.outcome = Outcome::unsupported;
      split.detail = "it refuses no malformed request, even whole";
    }
    return report;
  }

  Transport& transport_;
  const RespPlan& plan_;
  Patience quick_;
  ServerUnderTest server_;
  Examiner examiner_;
  Survey survey_;
  Selection selection_;
  Ledger ledger_;

  std::vector<Case> recent_;
};

}  // namespace

Report judge_server(Transport& transport, const RespPlan& plan) {
  try {
    return ServerJudge{transport, plan}.run();
  } catch (const Unresponsive& reason) {
    const bool is_locked = std::string_view{reason.what()}.contains("AUTH");
    throw std::runtime_error(fmt::format(
        "cannot judge {}: {}. {}", transport.address(), reason.what(),
        is_locked ? "A password is read from --password-file, or from RESP_CONFORM_PASSWORD"
                  : "Start a RESP server there that answers PING on several connections at once"));
  }
}

}  // namespace ae::conformance

#include "properties/search/inquiry.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "properties/checker/causes.hpp"
#include "properties/search/generator.hpp"
#include "properties/search/harmless.hpp"
#include "properties/search/shrinker.hpp"
#include "sim_poller/shrinking.hpp"

namespace ae::properties {
namespace {

constexpr std::size_t most_repetitions = 20'000;
constexpr std::int64_t most_runs = 100'000;  // for one inquiry
constexpr int most_edits = 32;               // each can uncover a hazard that the last one hid
constexpr std::size_t few_scenarios = 4;     // of a longer series, only the last is shrunk
constexpr std::size_t few_steps = 10;
constexpr std::uint64_t other_scenarios = 300;  // that are tried in place of a longer one
constexpr int most_restarts = 3;

// A breach, and the series that ends with it.
struct Sighting {
  [[nodiscard]] ClauseSet hazard_clauses() const {
    ClauseSet clauses;
    for (const std::vector<Hazard>& of_one : hazards) {
      for (const Hazard& hazard : of_one) clauses.insert(hazard.clause);
    }
    return clauses;
  }

  Breach breach;
  Series series;
  std::vector<std::vector<Hazard>> hazards;  // for each scenario
};

using Wanted = std::function<bool(const Breach&)>;

// A fault that builds up may take longer to show in a series that has been changed.
Series with_headroom(Series series) {
  if (takes_several_runs(series)) {
    series.back().times = std::min(4 * series.back().times, most_repetitions);
  }
  return series;
}

// Before a hazard is blamed, the series without it gets far more time than that.
Series with_ample_headroom(Series series) {
  if (series.size() == 1 && series.back().times > 1) series.back().times = most_repetitions;
  if (series.size() > 1) {
    const Series again = series;
    series.insert(series.end(), again.begin(), again.end());
  }
  return series;
}

class Inquiry {
 public:
  Inquiry(Examiner& examiner, const ClauseSet& known) : examiner_(examiner), known_(known) {}

  bool repeat_alone(const Scenario& scenario, const Breach& seen) {
    return adopt({scenario}, [&](const Breach& breach) {
      return breach.clause == seen.clause && seen.doubts.all().includes(breach.doubts.all());
    });
  }

  bool repeat_as_a_series(const Series& history, const Breach& seen) {
    const Wanted same = [&](const Breach& breach) { return breach.clause == seen.clause; };
    Scenario last = history.back();
    last.times = std::min(std::max<std::size_t>(4 * history.size(), 50), most_repetitions);
    if (adopt({last}, same)) return true;
    if (!adopt(history, same)) return false;
    sim::fewest(best_->series, [&](const Series& fewer) {
      return !fewer.empty() && has_time() && adopt(fewer, same);
    });
    return true;
  }

  // The harm that a hazard does to memory may show only after the heap has been used in some way.
  // Another scenario may show it at once.
  bool show_alone(const ClauseSet& hazards, Clause symptom) {
    const std::optional<Sighting> before = best_;
    const Wanted same = [=](const Breach& breach) { return breach.clause == symptom; };
    for (const Clause hazard : hazards.clauses()) {
      const auto needs_the_hazard = [&](const Scenario& other) {
        if (!adopt({other}, same)) return false;
        acquit_hazards();
        return best_->hazard_clauses().contains(hazard);
      };
      const ClauseSet avoid = ClauseSet::all() - ClauseSet{hazard};
      if (any_other_scenario(hazard, avoid, symptom, needs_the_hazard)) return true;
    }
    best_ = before;
    return false;
  }

  void replace_a_series_if_possible() {
    const std::optional<Clause> hazard = hazard_to_blame();
    if (hazard && takes_several_runs(best_->series)) show_alone({*hazard}, best_->breach.clause);
  }

  // Leaves only the hazards without which the scenario passes. Says whether it took any out.
  bool acquit_hazards() {
    ClauseSet needed;
    int edits = 0;
    for (ClauseSet left;
         !(left = best_->hazard_clauses() - needed).empty() && edits < most_edits;) {
      const Clause hazard = left.clauses().front();
      if (fails_without(hazard)) {
        ++edits;
      } else {
        needed.insert(hazard);
      }
    }
    return edits > 0;
  }

  void shrink_scenarios() {
    if (takes_several_runs(best_->series) || !shrink_in_one_process()) shrink_each();
  }

  // Shrinking can stop at a long scenario whose times depend on one another. Another scenario may
  // show the same breach more plainly.
  void look_for_a_shorter_scenario() {
    const auto length = [&] { return best_->series.front().steps.size(); };
    if (takes_several_runs(best_->series) || !best_->hazard_clauses().empty()) return;
    if (length() <= few_steps || !has_time()) return;
    int restarts = 0;
    const Clause symptom = best_->breach.clause;
    any_other_scenario(symptom, ClauseSet::all(), symptom, [&](const Scenario& other) {
      const Sighting shortest = *best_;
      if (!adopt_if_no_less_clear({other})) return false;
      shrink_scenarios();
      if (length() >= shortest.series.front().steps.size()) best_ = shortest;
      return ++restarts == most_restarts || length() <= few_steps || !has_time();
    });
  }

  [[nodiscard]] Witness witness(const std::string& first_message) const {
    const Breach& breach = best_->breach;
    const std::optional<Clause> hazard = hazard_to_blame();
    // What one loop leaves for the next may be state that they share.
    const bool takes_several_loops = takes_several_runs(best_->series);
    const ClauseSet sharing =
        takes_several_loops && breach.clause != "LIFE-9" ? ClauseSet{"LIFE-9"} : ClauseSet{};
    if (!hazard) {
      // A broken SHOULD is not the harm that another clause speaks of, but it may come of that
      // harm.
      Doubts doubts = breach.doubts;
      doubts.unless = doubts.unless | best_->hazard_clauses();
      doubts.following = doubts.following | sharing;
      return {breach.clause, breach.message, best_->series, doubts, false, first_message};
    }
    // Where several hazards are needed, any of them may prove to do the harm alone.
    const ClauseSet& wider = possible_causes(*hazard);
    Doubts doubts{.following = wider,
                  .unless = (best_->hazard_clauses() | sharing) - wider - ClauseSet{*hazard}};
    // Or the fault builds up with no hazard at all, and this one only brings it sooner.
    if (takes_several_loops && breach.clause != *hazard) doubts.unless.insert(breach.clause);
    // Whatever else could explain the symptom leaves the hazard in doubt too.
    doubts.following = doubts.following | (breach.doubts.following - ClauseSet{*hazard});
    doubts.unless = doubts.unless | (breach.doubts.unless - ClauseSet{*hazard});
    if (breach.clause != *hazard && breach.clause != "CALL-1") {
      doubts.following.insert(breach.clause);
    }
    const std::string experiment =
        breach.clause == *hazard ? ""
                                 : ". That does not happen " + std::string{when_harmless(*hazard)};
    return {*hazard, breach.message + experiment, best_->series, doubts,
            true,    first_message + experiment};
  }

 private:
  [[nodiscard]] bool has_time() const { return runs_left_ > 0 && examiner_.has_patience(); }

  // Offers those that show the symptom, until one will do. They are sifted in one process, so it is
  // for `will_do` to try them in a fresh one.
  bool any_other_scenario(Clause aim, const ClauseSet& avoid, Clause symptom,
                          const std::function<bool(const Scenario&)>& will_do) {
    examiner_.start_afresh();
    for (std::uint64_t seed = 0; seed < other_scenarios && examiner_.has_patience(); ++seed) {
      sim::Choices choices{seed};
      const Scenario other = generate(choices, aim, avoid);
      Reach unused;
      const Verdict verdict = examiner_.examine(other, known_, unused);
      if (!std::ranges::contains(verdict.breaches, symptom, &Breach::clause)) continue;
      if (will_do(other)) return true;
      examiner_.start_afresh();
    }
    return false;
  }

  void shrink_each() {
    const bool is_long = best_->series.size() > few_scenarios;
    for (std::size_t index = is_long ? best_->series.size() - 1 : 0; index < best_->series.size();
         ++index) {
      shrink(best_->series[index], [&](const Scenario& smaller) {
        if (!has_time() || index >= best_->series.size()) return false;
        Series series = best_->series;
        series[index] = {smaller.seed, smaller.steps, series[index].times};
        return adopt_if_no_less_clear(with_headroom(std::move(series)));
      });
    }
  }

  // A fresh process for each attempt would be most of the cost of shrinking. Without that, the
  // result counts only if it fails both in the used process and in a fresh one.
  bool shrink_in_one_process() {
    const Sighting whole = *best_;
    reuses_the_process_ = true;
    shrink_each();
    const Series shrunk = best_->series;
    const bool fails_again = adopt_if_no_less_clear(shrunk);
    reuses_the_process_ = false;
    best_ = whole;
    return fails_again && adopt_if_no_less_clear(shrunk);
  }

  // Runs a series in a fresh process, until a breach is wanted or the process is spoilt.
  std::optional<Sighting> look(Series series, const Wanted& wanted) {
    reuses_the_process_ ? examiner_.go_on_regardless() : examiner_.start_afresh();
    std::vector<std::vector<Hazard>> hazards;
    for (Scenario& scenario : series) {
      hazards.emplace_back();
      for (std::size_t time = 1; time <= scenario.times; ++time, --runs_left_) {
        // Most breaches show the first time, and running ahead of that would be wasted.
        if (time > 1) examiner_.expect_repeats(scenario, scenario.times + 1 - time);
        Reach unused;
        latest_ = examiner_.examine(scenario, known_, unused);
        const auto found = std::ranges::find_if(latest_.breaches, wanted);
        if (time == 1) {
          // Those after the breach are no suspects, unless an earlier run has been through them.
          const std::size_t count =
              found == latest_.breaches.end() ? latest_.hazards.size() : found->hazards;
          const auto before = std::span{latest_.hazards}.first(count);
          hazards.back().assign(before.begin(), before.end());
        }
        if (found != latest_.breaches.end()) {
          scenario.times = time;
          series.resize(hazards.size());
          return Sighting{*found, std::move(series), std::move(hazards)};
        }
        if (latest_.ending != Ending::finished) return std::nullopt;
      }
    }
    return std::nullopt;
  }

  bool adopt(Series series, const Wanted& wanted) {
    std::optional<Sighting> seen = look(std::move(series), wanted);
    if (!seen) return false;
    best_ = std::move(seen);
    return true;
  }

  // Shrinking must not slip from one defect to another, so no hazard or doubt may come in.
  bool adopt_if_no_less_clear(Series series) {
    std::optional<Sighting> seen = look(std::move(series), [this](const Breach& breach) {
      return breach.clause == best_->breach.clause &&
             best_->breach.doubts.all().includes(breach.doubts.all());
    });
    if (!seen || !best_->hazard_clauses().includes(seen->hazard_clauses())) return false;
    best_ = std::move(seen);
    return true;
  }

  // Damaged memory shows in many ways, so any derailment counts as failing still.
  bool fails_without(Clause hazard) {
    const Clause symptom = best_->breach.clause;
    const Wanted fails = [=](const Breach& breach) {
      return breach.clause == symptom || breach.derails;
    };
    std::vector<Series> variants;
    for (std::size_t index = 0; index < best_->series.size(); ++index) {
      const auto forms = harmless_forms(best_->series[index], hazard, best_->hazards[index]);
      variants.resize(forms.size());
      for (std::size_t form = 0; form < forms.size(); ++form) variants[form].push_back(forms[form]);
    }
    return std::ranges::any_of(variants, [&](const Series& variant) {
      return variant != best_->series &&
             adopt_around_known_hazards(with_ample_headroom(variant), fails);
    });
  }

  // A variant that stops at a known defect has not passed.
  bool adopt_around_known_hazards(Series series, const Wanted& wanted) {
    for (int edits = 0; edits < most_edits; ++edits) {
      if (adopt(series, wanted)) return true;
      if (latest_.ending != Ending::known_hazard || series.size() > 1) break;
      series = {
          harmless_forms(series.front(), latest_.hazards.back().clause, latest_.hazards).front()};
    }
    return false;
  }

  // Of those that are needed: a SHOULD before a MUST, since nothing that follows from a broken
  // SHOULD breaks one. Then the breach's own clause, and then the latest, which is the narrowest.
  [[nodiscard]] std::optional<Clause> hazard_to_blame() const {
    const Clause symptom = best_->breach.clause;
    const auto rank = [&](Clause clause) {
      return std::pair{clause.level() == Level::should, clause == symptom};
    };
    std::optional<Clause> blamed;
    for (const std::vector<Hazard>& of_one : best_->hazards) {
      for (const auto& [clause, step] : of_one) {
        if (symptom.level() == Level::should && clause != symptom) continue;
        if (blamed && possible_causes(*blamed).contains(clause)) continue;
        if (!blamed || rank(clause) >= rank(*blamed)) blamed = clause;
      }
    }
    return blamed;
  }

  Examiner& examiner_;
  const ClauseSet& known_;
  std::optional<Sighting> best_;
  Verdict latest_;
  std::int64_t runs_left_ = most_runs;
  bool reuses_the_process_ = false;
};

}  // namespace

ClauseSet hazards_before(const Breach& breach, const Verdict& verdict) {
  ClauseSet clauses;
  for (const Hazard& hazard : std::span{verdict.hazards}.first(breach.hazards)) {
    clauses.insert(hazard.clause);
  }
  return clauses;
}

std::optional<Witness> inquire(Examiner& examiner, const Casebook& casebook, const Series& history,
                               const Verdict& verdict, const Breach& breach, Shrinking shrinking) {
  Inquiry inquiry{examiner, casebook.known()};
  const bool repeats_alone = inquiry.repeat_alone(history.back(), breach);
  if (!repeats_alone && casebook.has_a_series(breach.clause)) return std::nullopt;
  if (!repeats_alone && !inquiry.show_alone(hazards_before(breach, verdict), breach.clause) &&
      !inquiry.repeat_as_a_series(history, breach)) {
    Doubts doubts = breach.doubts;
    doubts.unless = (doubts.unless | hazards_before(breach, verdict)) - ClauseSet{breach.clause};
    const std::string message =
        breach.message + ". It did so once, and not when the same scenarios were run again";
    return Witness{breach.clause, message, {history.back()}, doubts, false, message};
  }
  inquiry.acquit_hazards();
  inquiry.replace_a_series_if_possible();
  if (shrinking == Shrinking::on) {
    inquiry.shrink_scenarios();
    if (inquiry.acquit_hazards()) inquiry.shrink_scenarios();
    inquiry.look_for_a_shorter_scenario();
  }
  examiner.start_afresh();
  return inquiry.witness(breach.message);
}

}  // namespace ae::properties

#include "conformance/resp/verdict/shrinker.hpp"

#include <algorithm>
#include <set>

#include "conformance/resp/cases/keys.hpp"
#include "conformance/resp/replies.hpp"
#include "conformance/resp/streams.hpp"
#include "sim_poller/shrinking.hpp"

namespace ae::conformance {
namespace {

using Requests = std::vector<Request>;

// Looks for the lowest number, from `least`, at which `fails` holds. It holds at `most`.
void bisect(std::size_t least, std::size_t most, const auto& fails) {
  if (least >= most || fails(least)) return;
  while (least + 1 < most) {
    const std::size_t middle = least + (most - least) / 2;
    (fails(middle) ? most : least) = middle;
  }
}

Request with_words(const Request& request, Words words) {
  if (request.form == Form::multibulk) return respelled(request, multibulk(std::move(words)));
  std::string line = as_inline(words);
  return respelled(request, {Form::inline_words, std::move(line), std::move(words)});
}

class Shrinker {
 public:
  Shrinker(Examiner& examiner, const Finding& finding, Patience patience)
      : examiner_(examiner),
        finding_(finding),
        patience_(patience),
        smallest_(finding.witness),
        last_effort_(examiner.effort() + 3000) {}

  Case run() && {
    shrink_connections();
    shrink_cuts();
    // The rest changes what is owed, and only the reference can say how.
    if (!smallest_.is_modelled) return std::move(smallest_);
    shrink_requests();
    shrink_counts_of_words();
    shrink_values();
    shrink_cuts();
    return std::move(smallest_);
  }

 private:
  [[nodiscard]] bool is_spent() const { return examiner_.effort() > last_effort_; }

  bool fails(Case candidate) {
    if (is_spent()) return false;
    const auto found = blame(examiner_, candidate, patience_);
    if (!found || !is_the_same_fault(*found, finding_)) return false;
    smallest_ = std::move(candidate);
    return true;
  }

  bool fails_with(Requests requests) {
    if (requests.empty() || is_spent()) return false;
    Case candidate = smallest_;
    candidate.requests = std::move(requests);
    return fails(modelled(std::move(candidate)));
  }

  void shrink_connections() {
    bisect(2, smallest_.connections, [&](std::size_t count) {
      Case candidate = smallest_;
      candidate.connections = count;
      return fails(std::move(candidate));
    });
  }

  void shrink_cuts() {
    sim::fewest(smallest_.cuts(), [&](const std::vector<std::size_t>& cuts) {
      return !cuts.empty() && !is_spent() && fails(with_cuts(smallest_, cuts));
    });
  }

  // In a long case it is most often the last request that matters, or the number of them.
  void shrink_requests() {
    constexpr std::size_t few = 64;
    const Requests all = smallest_.requests;
    if (all.size() > few) {
      bisect(1, all.size(), [&](std::size_t count) {
        return fails_with({all.end() - static_cast<std::ptrdiff_t>(count), all.end()});
      });
    }
    if (smallest_.requests.size() > few) return;
    sim::fewest(smallest_.requests, [&](const Requests& some) { return fails_with(some); });
  }

  void shrink_counts_of_words() {
    constexpr std::size_t few = 12;
    if (smallest_.requests.size() > few) return;
    for (std::size_t i = 0; i < smallest_.requests.size(); ++i) {
      const Request request = smallest_.requests[i];
      const auto fails_with_words = [&](Words words) {
        Requests requests = smallest_.requests;
        requests[i] = with_words(request, std::move(words));
        return fails_with(std::move(requests));
      };
      const std::size_t step = request.command() == "MSET" ? 2 : 1;
      const std::size_t spare = (std::max<std::size_t>(request.words.size(), 2) - 2) / step;
      bisect(0, spare, [&](std::size_t kept) {
        Words words = request.words;
        words.resize(words.size() - (spare - kept) * step);
        return fails_with_words(std::move(words));
      });
    }
  }

  // A word is shortened wherever it stands, so that a key stays one key. Short ones are left, since
  // fewer digits could make a deadline that passes while the case runs.
  void shrink_values() {
    constexpr std::size_t longest_number = 20;
    std::set<std::string> values;
    for (const Request& request : smallest_.requests) {
      for (std::size_t i = 1; i < request.words.size(); ++i) {
        if (request.words[i].size() > longest_number) values.insert(request.words[i]);
      }
    }
    for (const std::string& value : values) {
      const Requests before = smallest_.requests;
      const std::size_t least = value.starts_with(blank_mark) ? blank_mark.size() + 1 : 1;
      // The last byte stays, which may be all that tells two keys apart.
      bisect(least, value.size(), [&](std::size_t size) {
        Requests requests = before;
        for (Request& request : requests) {
          Words words = request.words;
          std::ranges::replace(words, value, value.substr(0, size - 1) + value.back());
          if (words != request.words) request = with_words(request, std::move(words));
        }
        return fails_with(std::move(requests));
      });
      if (is_spent()) return;
    }
  }

  Examiner& examiner_;
  const Finding& finding_;
  Patience patience_;
  Case smallest_;
  std::uint64_t last_effort_;
};

}  // namespace

Case shrunk(Examiner& examiner, const Finding& finding, Patience patience) {
  return Shrinker{examiner, finding, patience}.run();
}

bool is_the_same_fault(const Finding& first, const Finding& second) {
  if (first.rule != second.rule || first.is_fatal() != second.is_fatal()) return false;
  // One clause covers many commands, and the search must not slip from one to another.
  if (!is_about_commands(first.rule) || first.is_fatal()) return true;
  const Shape one = first.shape();
  const Shape other = second.shape();
  return one.command == other.command && is_error(one.outcome) == is_error(other.outcome);
}

}  // namespace ae::conformance

#include "conformance/ae/received_traces.hpp"

#include <algorithm>
#include <cstring>

#include "properties/scenario/trace_validation.hpp"

namespace ae::conformance {

using namespace properties;

bool ReceivedTraces::read(const channel::Results& results, std::size_t scenarios,
                          bool was_cut_short) {
  const bool reached_the_end = copy_sealed_records(results);
  if (split_into_sound_traces(scenarios, was_cut_short) && reached_the_end) return true;
  if (starts_.size() < scenarios) {
    records_.resize(starts_.back());
    starts_.resize(scenarios, records_.size());
  }
  return false;
}

bool ReceivedTraces::split_into_sound_traces(std::size_t scenarios, bool was_cut_short) {
  const auto ends_a_trace = [](const Record& r) {
    return std::holds_alternative<Leftovers>(r.event);
  };
  for (starts_.assign(1, 0);;) {
    const Trace rest = last();
    const auto end = std::ranges::find_if(rest, ends_a_trace);
    const bool is_followed =
        starts_.size() < scenarios && end != rest.end() && (was_cut_short || end + 1 != rest.end());
    const Trace trace = is_followed ? Trace{rest.begin(), end + 1} : rest;
    if (const std::size_t sound = valid_length(trace); sound < trace.size()) {
      records_.resize(starts_.back() + sound);
      return false;
    }
    if (!is_followed) return true;
    starts_.push_back(starts_.back() + trace.size());
  }
}

// Each is copied before it is looked at, since a thread of the subject's may still run.
bool ReceivedTraces::copy_sealed_records(const channel::Results& results) {
  records_.clear();
  for (const channel::SealedRecord& shared : results.records) {
    const std::size_t index = records_.size();
    Record& copy = records_.emplace_back();
    std::memcpy(static_cast<void*>(&copy), &shared.record, sizeof copy);
    if (shared.seal == channel::seal_of(copy, index)) continue;
    records_.pop_back();
    return shared.seal == channel::end_mark_at(index);
  }
  return false;
}

void ReceivedTraces::end_last_with(Died death) {
  const Trace trace = last();
  if (!trace.empty() && std::holds_alternative<Died>(trace.back().event)) return;
  records_.push_back({trace.empty() ? Micros{} : trace.back().at, death});
}

std::vector<Trace> ReceivedTraces::traces() const {
  std::vector<Trace> all;
  for (std::size_t next = 1; next < starts_.size(); ++next) {
    all.push_back(Trace{records_}.first(starts_[next]).subspan(starts_[next - 1]));
  }
  all.push_back(last());
  return all;
}

Trace ReceivedTraces::last() const { return Trace{records_}.subspan(starts_.back()); }

}  // namespace ae::conformance

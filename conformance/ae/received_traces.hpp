#pragma once

#include <cstddef>
#include <vector>

#include "conformance/ae/channel.hpp"

namespace ae::conformance {

// The judge's own copy of the traces that a worker has written, as far as they are sound.
class ReceivedTraces {
 public:
  // A worker that was cut short is taken to have been in the middle of a scenario, unless it had
  // finished them all.
  //
  // False if the subject has spoilt something. Any later scenario may have done that, so those get
  // empty traces, and it is the last that is to be blamed, with the others in its history.
  bool read(const channel::Results& results, std::size_t scenarios, bool was_cut_short);

  // Unless the agent has recorded what it died of.
  void end_last_with(properties::Died death);

  // They are valid until either of those is called again.
  [[nodiscard]] std::vector<properties::Trace> traces() const;

 private:
  bool copy_sealed_records(const channel::Results& results);
  bool split_into_sound_traces(std::size_t scenarios, bool was_cut_short);
  [[nodiscard]] properties::Trace last() const;

  std::vector<properties::Record> records_;
  std::vector<std::size_t> starts_;  // of each trace
};

}  // namespace ae::conformance

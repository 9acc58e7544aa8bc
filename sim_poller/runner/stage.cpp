#include "sim_poller/runner/stage.hpp"

#include <cstdio>
#include <exception>
#include <utility>

namespace ae::sim {

std::string_view name_of(Diagnosis diagnosis) {
  switch (diagnosis) {
    case Diagnosis::check_failed: return "check failed";
    case Diagnosis::exception: return "uncaught exception";
    case Diagnosis::blocks_for_ever: return "blocks for ever";
    case Diagnosis::busy_loop: return "busy loop";
    case Diagnosis::descriptor_leaked: return "descriptor leaked";
    case Diagnosis::closed_while_registered: return "closed while registered";
    case Diagnosis::closed_twice: return "closed twice";
    case Diagnosis::timers_piling_up: return "timers piling up";
    case Diagnosis::not_deterministic: return "not deterministic";
    case Diagnosis::died: return "died";
    case Diagnosis::endless_loop: return "endless loop";
    case Diagnosis::misuse: break;
  }
  return "cannot run";
}

std::string word_for(std::string_view name) {
  constexpr std::size_t longest_word = 120;
  std::string word;
  for (const char c : name.substr(0, longest_word)) {
    if (static_cast<unsigned char>(c) > 0x7f) {
      word += in_hex(c);  // or names in another alphabet would all be dashes
    } else {
      const char lower = in_lower_case(c);
      word += (lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9') || c == '_' ? lower : '-';
    }
  }
  return word.empty() ? "unnamed" : word.substr(0, longest_word);
}

std::string current_exception_text() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "not a std::exception";
  }
}

Stage::Stage(Injector injector, const Rules& chosen, Recording recording)
    : rules(chosen), injector_(std::move(injector)), recording_(recording) {
  Options options{.seed = schedule().seed};
  if (const auto bytes = chance(Fault::small_buffers, test)) options.buffer_bytes = *bytes;
  kernel = Kernel{options};
}

Actor Stage::new_actor(std::string_view name) {
  std::string word = word_for(name);
  if (const int bearers = ++names_[word]; bearers > 1) word += '.' + std::to_string(bearers);
  return {std::move(word)};
}

std::optional<std::uint64_t> Stage::inject(Fault fault, Actor& actor, std::uint64_t most) {
  const Injection* injection = injector_.decide(fault, actor, most);
  if (injection == nullptr) return std::nullopt;
  if (recording_ != Recording::off) record(actor, describe(*injection), Event::Kind::fault);
  return injection->amount;
}

void Stage::stop_faults() {
  injector_.stop();
  calm_ = true;
}

void Stage::fail(const Actor& actor, Diagnosis diagnosis, std::string_view message) {
  if (failure_ || in_dead_process) return;
  if (recording_ != Recording::off) {
    record(actor, std::string{name_of(diagnosis)}, Event::Kind::failure);
  }
  failure_ = {diagnosis, without_controls(message)};
  recording_ = Recording::off;  // what follows is only tidying up
  stop_faults();
}

void Stage::record(const Actor& actor, std::string text, Event::Kind kind, std::string_view bytes) {
  Event event{now() - start_, actor.name, std::move(text), kind, digest_of(bytes)};
  if (recording_ == Recording::aloud) std::fprintf(stderr, "%s\n", to_string(event).c_str());
  timeline_.add(std::move(event));
}

}  // namespace ae::sim

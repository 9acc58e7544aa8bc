#include "sim_poller/runner/timeline.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <utility>

namespace ae::sim {
namespace {

constexpr std::size_t own_tail = 4;

std::string padded(const std::string& text, std::size_t width, char filler = ' ') {
  return std::string(width - std::min(width, text.size()), filler) + text;
}

}  // namespace

std::uint64_t digest_of(std::string_view bytes) { return std::hash<std::string_view>{}(bytes); }

std::string to_string(Duration duration) {
  const auto microseconds = duration.count();
  return std::to_string(microseconds / 1000) + '.' +
         padded(std::to_string(microseconds % 1000), 3, '0') + " ms";
}

std::string to_string(const Address& address) {
  return address.family == Family::local ? in_quotes(address.host) : std::to_string(address.port);
}

std::string counted(std::uint64_t count, const char* noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

std::string name_of(std::errc error) {
  using enum std::errc;
  switch (error) {
    case address_in_use: return "EADDRINUSE";
    case already_connected: return "EISCONN";
    case bad_file_descriptor: return "EBADF";
    case broken_pipe: return "EPIPE";
    case connection_refused: return "ECONNREFUSED";
    case connection_reset: return "ECONNRESET";
    case invalid_argument: return "EINVAL";
    case io_error: return "EIO";
    case no_space_on_device: return "ENOSPC";
    case no_such_file_or_directory: return "ENOENT";
    case not_a_socket: return "ENOTSOCK";
    case not_connected: return "ENOTCONN";
    case operation_in_progress: return "EINPROGRESS";
    case read_only_file_system: return "EROFS";
    case resource_unavailable_try_again: return "EAGAIN";
    case timed_out: return "ETIMEDOUT";
    case too_many_files_open: return "EMFILE";
    default: return "errno " + std::to_string(static_cast<int>(error));
  }
}

std::string name_of_signal(int number) {
  switch (number) {
    case SIGABRT: return "SIGABRT";
    case SIGBUS: return "SIGBUS";
    case SIGFPE: return "SIGFPE";
    case SIGHUP: return "SIGHUP";
    case SIGILL: return "SIGILL";
    case SIGINT: return "SIGINT";
    case SIGKILL: return "SIGKILL";
    case SIGPIPE: return "SIGPIPE";
    case SIGSEGV: return "SIGSEGV";
    case SIGTERM: return "SIGTERM";
    case SIGUSR1: return "SIGUSR1";
    case SIGUSR2: return "SIGUSR2";
    default: return "signal " + std::to_string(number);
  }
}

std::string to_string(const Event& event) {
  constexpr std::array marks{"", "FAULT ", "FAILURE ", ""};
  std::string line = padded(to_string(event.time), 14) + "  " + event.actor;
  line.resize(std::max<std::size_t>(line.size() + 2, 28), ' ');
  line += marks.at(static_cast<std::size_t>(event.kind));
  line += printable(event.text);
  if (event.repeats > 1) line += " (" + std::to_string(event.repeats) + " times)";
  return line;
}

void Timeline::add(Event event) {
  // While only timers fire, each actor has one line, or they would crowd out what came before.
  if (event.kind == Event::Kind::timer) {
    for (auto old = events_.rbegin(); old != events_.rend() && old->kind == event.kind; ++old) {
      if (old->actor != event.actor) continue;
      ++old->repeats;
      return;
    }
  }
  if (!events_.empty()) {
    event.repeats = events_.back().repeats;
    if (event == events_.back()) {
      ++events_.back().repeats;
      return;
    }
    event.repeats = 1;
  }
  if (events_.size() == most_events) {
    const auto middle = events_.begin() + most_events / 2;
    const auto is_routine = [](const Event& old) { return old.kind != Event::Kind::fault; };
    events_.erase(std::remove_if(events_.begin(), middle, is_routine), middle);
  }
  events_.push_back(std::move(event));
}

std::string Timeline::text(std::size_t tail) const {
  const auto is_fault = [this](std::size_t i) { return events_[i].kind == Event::Kind::fault; };
  std::vector<bool> shown(events_.size());
  std::size_t of_last_actor = 0;
  for (std::size_t i = events_.size(); i-- > 0;) {
    const bool in_focus = events_[i].actor == events_.back().actor && ++of_last_actor <= own_tail;
    shown[i] = in_focus || events_.size() - i <= tail || is_fault(i) || (i > 0 && is_fault(i - 1));
  }

  std::string text;
  std::size_t skipped = 0;
  for (std::size_t i = 0; i < events_.size(); ++i) {
    const bool alone = skipped == 0 && i + 1 < events_.size() && shown[i + 1];
    if (!shown[i] && !alone) {
      ++skipped;
      continue;
    }
    if (skipped > 0) text += padded("...", 14) + "  " + std::to_string(skipped) + " more\n";
    skipped = 0;
    text += to_string(events_[i]) + '\n';
  }
  return text;
}

std::string Timeline::trace_json() const {
  constexpr std::array categories{"action", "fault", "failure", "timer"};
  std::string json = R"({"traceEvents":[)";
  const char* separator = "\n";
  std::map<std::string_view, std::string> tracks;
  for (const Event& event : events_) {
    const auto [track, is_new] =
        tracks.try_emplace(event.actor, R"({"pid":1,"tid":)" + std::to_string(tracks.size() + 1));
    json += std::exchange(separator, ",\n");
    if (is_new) {
      json += track->second + R"(,"ph":"M","name":"thread_name","args":{"name":)" +
              json_string(event.actor) + "}},\n";
    }
    json += track->second + R"(,"ph":"i","s":"t","ts":)" + std::to_string(event.time.count()) +
            R"(,"cat":")" + categories.at(static_cast<std::size_t>(event.kind)) + R"(","name":)" +
            json_string(event.text) + R"(,"args":{"times":)" + std::to_string(event.repeats) + "}}";
  }
  return json + "\n]}\n";
}

}  // namespace ae::sim

#include "conformance/resp/verdict/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "conformance/resp/replies.hpp"
#include "sim_poller/text/quoting.hpp"

namespace ae::conformance {
namespace {

using Kind = Difference::Kind;
using Degree = Difference::Degree;
using Elements = std::vector<std::string_view>;

// Errors are long, and often begin alike.
std::string shown(std::string_view bytes) {
  return is_error(bytes) ? '"' + sim::printable(bytes, 120) + '"' : sim::in_quotes(bytes);
}

Elements elements_of(std::string_view reply) { return elements_in(reply, Spelling::any_allowed); }

std::string_view payload_of(std::string_view element) {
  return element.substr(element.find('\n') + 1);
}

// The reference's reply to HELLO, most of which is each server's own affair.
bool is_greeting(std::string_view reply) {
  return reply.starts_with("%7\r\n$6\r\nserver\r\n") ||
         reply.starts_with("*14\r\n$6\r\nserver\r\n");
}

bool greets_alike(std::string_view owed, std::string_view given) {
  const Elements elements = elements_of(given);
  const auto names = [&](const std::string& field) {
    return std::ranges::any_of(elements, [&](std::string_view element) {
      return element == "+" + field + "\r\n" || payload_of(element) == field + "\r\n";
    });
  };
  return elements.front().front() == owed.front() && names("server") && names("version") &&
         names("proto");
}

std::string in_place_of(std::string_view given, std::string_view owed) {
  // Two long words may begin alike.
  constexpr std::ptrdiff_t context = 20;
  const auto same = std::ranges::mismatch(given, owed).in1 - given.begin();
  if (is_error(owed) || same <= 2 * context) {
    return fmt::format("it sends {} in place of {}", shown(given), shown(owed));
  }
  const auto from = static_cast<std::size_t>(same - context);
  return fmt::format("from byte {} of a reply, it sends {} in place of {}", from,
                     shown(given.substr(from)), shown(owed.substr(from)));
}

class Comparison {
 public:
  Comparison(const Case& one, const Answer& answer, std::chrono::nanoseconds elapsed)
      : case_(one),
        closed_(answer.closed),
        given_(split_replies(answer.bytes, Spelling::any_allowed)),
        rest_(answer.bytes),
        elapsed_(elapsed) {}

  Difference run() && {
    const Elements owed = rest_ == case_.expected.bytes
                              ? given_.whole
                              : split_replies(case_.expected.bytes, Spelling::any_allowed).whole;
    const Request* tail = case_.tail();
    const std::size_t for_commands = tail != nullptr ? case_.commands() : owed.size();
    for (; next_ < for_commands && worst_.degree() < Degree::substance; ++next_) {
      if (next_ == given_.whole.size()) {
        note_absence_of(owed[next_]);
        break;
      }
      compare_replies(owed[next_], given_.whole[next_]);
      rest_.remove_prefix(given_.whole[next_].size());
    }
    if (worst_.degree() >= Degree::substance) return std::move(worst_);
    if (tail != nullptr) {
      judge_tail(tail->form, next_ < owed.size() ? owed[next_] : "");
    } else {
      judge_end();
    }
    return std::move(worst_);
  }

 private:
  // An empty request has no reply. What follows the last reply belongs to the last request.
  [[nodiscard]] std::size_t request_in_hand() const {
    std::size_t at = 0;
    for (std::size_t replies = 0; at + 1 < case_.requests.size(); ++at) {
      if (case_.requests[at].form != Form::empty && replies++ == next_) break;
    }
    return at;
  }

  // How far an integer may have fallen. A server may round a time to live down, as Redis does not.
  [[nodiscard]] std::int64_t countdown() const {
    using namespace std::chrono;

    if (case_.requests.empty()) return 0;
    const std::string command = case_.requests[request_in_hand()].command();
    if (command == "PTTL") return 1 + ceil<milliseconds>(elapsed_).count();
    if (command == "TTL") return 1 + floor<seconds>(elapsed_).count();
    const bool may_be_a_ttl =
        command == "EXEC" && std::ranges::contains(case_.requests, "TTL", &Request::command);
    return may_be_a_ttl ? std::chrono::round<seconds>(elapsed_).count() : 0;
  }

  void note(Kind kind, std::string detail) {
    Difference difference{kind, std::move(detail)};
    if (worst_.kind != Kind::none && difference.degree() <= worst_.degree()) return;
    difference.at = request_in_hand();
    difference.follows_an_error = next_ > 0 && is_error(given_.whole[next_ - 1]);
    worst_ = std::move(difference);
  }

  void note_absence_of(std::string_view owed) {
    if (given_.malformed) {
      return note(Kind::garbled, fmt::format("it sends {}, which is not RESP, in place of {}",
                                             shown(rest_), shown(owed)));
    }
    const std::string start = rest_.empty() ? "" : fmt::format("sends {} and ", shown(rest_));
    note(closed_ ? Kind::closed : Kind::stalled,
         fmt::format("it {}{} where {} is due", start, closed_ ? "closes the connection" : "stalls",
                     shown(owed)));
  }

  void compare_replies(std::string_view owed, std::string_view given) {
    if (is_greeting(owed)) is_resp3_ = owed.starts_with('%');
    if (owed == given) return;
    if (is_greeting(owed) && !is_error(given)) {
      if (greets_alike(owed, given)) return;
      return note(Kind::wrong,
                  fmt::format("it answers HELLO with {}, where {} with server, version "
                              "and proto is due",
                              shown(given), is_resp3_ ? "a map" : "an array"));
    }
    const Elements right = elements_of(owed);
    const Elements actual = elements_of(given);
    // Up to the first that differs in substance, the two have the same shape.
    for (std::size_t i = 0; i < right.size() && worst_.degree() < Degree::substance; ++i) {
      const Kind kind = kind_of_difference(right[i], actual[i]);
      if (kind == Kind::none) continue;
      note(kind, in_place_of(actual[i], right[i]) +
                     (kind == Kind::garbled ? ", on a connection that speaks RESP2" : ""));
    }
  }

  // In a user's case, the reply to HELLO may be one that `is_greeting` does not know.
  [[nodiscard]] bool may_speak_resp3() const {
    return is_resp3_ || (!case_.is_modelled &&
                         std::ranges::contains(case_.requests, "HELLO", &Request::command));
  }

  [[nodiscard]] Kind kind_of_difference(std::string_view right, std::string_view actual) const {
    if (right == actual) return Kind::none;
    const auto is_of_resp2 = [](std::string_view element) {
      return element.find_first_of("+-:$*") == 0;
    };
    if (!is_of_resp2(actual) && !may_speak_resp3()) return Kind::garbled;
    if (is_error(right) != is_error(actual))
      return is_error(right) ? Kind::accepted : Kind::refused;
    if (is_error(right)) {
      // Clients act on a first word such as EXECABORT. ERR, and all that follows, is for people.
      const auto code = [](std::string_view error) {
        error = error.starts_with('!') ? payload_of(error) : error.substr(1);
        return error.substr(0, error.find_first_of(" \r"));
      };
      return code(right) == "ERR" || code(right) == code(actual) ? Kind::wording : Kind::wrong;
    }
    if (right.front() != actual.front() || right.find_first_of(":$*%~") != 0) return Kind::wrong;
    const std::int64_t from = number_in(right).value();
    const std::int64_t to = number_in(actual).value();
    const bool has_counted_down =
        right.front() == ':' && to >= 0 && to < from && from - to <= countdown();
    return has_counted_down || (from == to && payload_of(right) == payload_of(actual))
               ? Kind::none
               : Kind::wrong;
  }

  void judge_end() {
    if (!rest_.empty()) {
      note(given_.malformed && next_ == given_.whole.size() ? Kind::garbled : Kind::extra,
           "it also sends " + shown(rest_));
    } else if (closed_ && !case_.expected.closed && !case_.half_close) {
      note(Kind::closed, "it closes the connection");
    } else if (!closed_ && case_.expected.closed) {
      note(Kind::left_open, "it leaves the connection open");
    }
  }

  // `owed` is Redis's error, if it sends one.
  void judge_tail(Form form, std::string_view owed) {
    const std::string_view first = next_ < given_.whole.size() ? given_.whole[next_] : "";
    const bool objects = rest_.empty() || is_error(first);
    switch (form) {
      case Form::unfinished:
        if (!case_.half_close || !objects) judge_end();
        break;
      case Form::oversized:
        if (!objects)
          note(Kind::accepted, "it takes the request as whole, and sends " + shown(rest_));
        break;
      case Form::doomed:
      case Form::padded:
        if (is_error(first) != is_error(owed) || !objects || closed_ != case_.expected.closed) {
          note(Kind::allowed, rest_.empty() ? closed_ ? "it closes the connection" : "it waits"
                                            : "it sends " + shown(rest_));
        }
        break;
      default: judge_refusal(owed, first);
    }
  }

  void judge_refusal(std::string_view owed, std::string_view first) {
    if (rest_.empty() && closed_) {
      note(Kind::badly_refused, "it closes the connection without an error");
    } else if (first.empty()) {
      note_absence_of(owed);
    } else if (!is_error(first)) {
      note(Kind::accepted, in_place_of(first, owed));
    } else if (first.size() < rest_.size()) {
      note(Kind::badly_refused,
           "after the error it also sends " + shown(rest_.substr(first.size())));
    } else if (!closed_) {
      note(Kind::badly_refused, "it sends an error, but leaves the connection open");
    } else if (first != owed) {
      note(Kind::wording, in_place_of(first, owed));
    }
  }

  const Case& case_;
  bool closed_;
  Replies given_;
  std::string_view rest_;  // of the answer, from reply `next_`
  std::chrono::nanoseconds elapsed_;
  std::size_t next_ = 0;
  bool is_resp3_ = false;
  Difference worst_;
};

}  // namespace

Degree Difference::degree() const {
  switch (kind) {
    case Kind::none:
    case Kind::allowed: return Degree::none;
    case Kind::wording: return Degree::wording;
    case Kind::badly_refused: return Degree::manner;
    case Kind::death: return Degree::death;
    default: return Degree::substance;
  }
}

Difference compare(const Case& one, const Observation& seen) {
  if (!seen.death.empty())
    return {Kind::death, seen.death, std::max<std::size_t>(one.requests.size(), 1) - 1};
  Difference worst;
  for (const Answer& answer : seen.answers) {
    Difference difference = Comparison{one, answer, seen.elapsed}.run();
    if (worst.kind == Kind::none || difference.degree() > worst.degree()) {
      worst = std::move(difference);
    }
  }
  return worst;
}

}  // namespace ae::conformance

#include "conformance/resp/cases/requests.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "conformance/resp/streams.hpp"
#include "resp/request_reader.hpp"

namespace ae::conformance {
namespace {

constexpr std::string_view crlf = "\r\n";

// The first thing in a multibulk request that is out of the ordinary, by the protocol's grammar.
// That may be only that it ends too soon.
Form first_oddity(std::string_view bytes) {
  for (char type = '*'; !bytes.empty(); type = '$') {
    if (bytes.front() != type) return Form::malformed;
    const std::string_view digits = bytes.substr(1, bytes.find_first_not_of("0123456789", 1) - 1);
    bytes.remove_prefix(1 + digits.size());
    if (bytes.empty() || (bytes == "\r" && !digits.empty())) break;
    if (digits.empty() || !bytes.starts_with(crlf)) return Form::malformed;
    if (digits.size() > 1 && digits.front() == '0') return Form::padded;
    bytes.remove_prefix(crlf.size());

    std::size_t number = SIZE_MAX;  // which an overflow leaves as it is
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (number > largest_size) return Form::oversized;
    if (type == '*') continue;
    bytes.remove_prefix(std::min(number, bytes.size()));
    const std::string_view terminator = bytes.substr(0, crlf.size());
    if (!crlf.starts_with(terminator)) return Form::malformed;
    bytes.remove_prefix(terminator.size());
  }
  return Form::unfinished;
}

Form form_of_rest(std::string_view rest, bool is_refused) {
  const Form oddity = rest.starts_with('*') ? first_oddity(rest) : Form::unfinished;
  if (oddity == Form::unfinished && is_refused) return Form::malformed;
  if (oddity == Form::malformed && !is_refused) return Form::doomed;
  return oddity;
}

}  // namespace

std::string Request::command() const {
  return is_command() ? absl::AsciiStrToUpper(words.front()) : std::string{};
}

std::vector<Request> requests_in(std::string_view bytes) {
  std::vector<Request> requests;
  resp::RequestReader reader;
  resp::Batch batch;
  std::size_t begin = 0;
  // A line at a time, because every request ends at the end of one.
  for (std::size_t end = 0; end < bytes.size() && !reader.error();) {
    std::string_view line =
        bytes.substr(end, std::min(bytes.find('\n', end), bytes.size()) - end + 1);
    end += line.size();
    Words words;
    while (reader.read(line, batch)) words.assign(batch.begin()->begin(), batch.begin()->end());
    if (reader.error() || !reader.unfinished().empty()) continue;
    const Form form = words.empty()         ? Form::empty
                      : bytes[begin] == '*' ? Form::multibulk
                                            : Form::inline_words;
    requests.push_back({form, std::string{bytes.substr(begin, end - begin)}, std::move(words)});
    begin = end;
  }
  if (const std::string_view rest = bytes.substr(begin); !rest.empty()) {
    requests.push_back({form_of_rest(rest, reader.error().has_value()), std::string{rest}});
  }
  return requests;
}

Request multibulk(Words words) {
  std::string bytes = as_multibulk(words);
  return {Form::multibulk, std::move(bytes), std::move(words)};
}

Request respelled(const Request& old, Request spelling) {
  const std::string& from = old.bytes;
  const std::string& to = spelling.bytes;
  const auto same_start = std::ranges::mismatch(from, to).in1 - from.begin();
  const auto same_end =
      std::mismatch(from.rbegin(), from.rend(), to.rbegin(), to.rend()).first - from.rbegin();
  const auto moved = [&](std::size_t at) {
    const bool is_in_the_same_end =
        std::cmp_greater(at, same_start) && std::cmp_less_equal(from.size() - at, same_end);
    return is_in_the_same_end ? to.size() - (from.size() - at) : std::min(at, to.size() - 1);
  };
  spelling.pause = {moved(old.pause.at), old.pause.length};
  for (const std::size_t cut : old.cuts) spelling.cuts.push_back(moved(cut));
  std::ranges::sort(spelling.cuts);
  spelling.cuts.erase(std::unique(spelling.cuts.begin(), spelling.cuts.end()), spelling.cuts.end());
  return spelling;
}

}  // namespace ae::conformance

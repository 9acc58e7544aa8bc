#include "resp/store/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace ae::resp {
namespace {

// What was accepted once is accepted again, whatever the options are now.
constexpr RequestLimits file_limits{.bulk_bytes = largest_string,
                                    .request_bytes = std::numeric_limits<std::size_t>::max(),
                                    .allows_inline = false,
                                    .allows_annotations = true};

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view crlf = "\r\n";

// Redis writes this and a number, with aof-timestamp-enabled.
constexpr std::string_view timestamp_marker = "#TS:";

std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of("0123456789"), text.size());
}

// Whether `text` is the first part of a line that holds `marker` and a number.
bool begins_numbered_line(std::string_view text, std::string_view marker) {
  if (!text.starts_with(marker)) return marker.starts_with(text);
  text.remove_prefix(marker.size());
  const std::size_t digits = leading_digits(text);
  return crlf.starts_with(text.substr(digits)) &&
         (text.empty() || parse_integer(text.substr(0, digits)));
}

// The reader judges a header or a terminator only once all of it is there.
bool begins_bulk_string(std::string_view text) {
  const std::size_t header_end = text.find(crlf);
  if (header_end == npos) return begins_numbered_line(text, "$");
  const auto length = parse_integer(text.substr(1, header_end - 1)).value_or(0);
  const std::size_t value_end = header_end + crlf.size() + static_cast<std::size_t>(length);
  return crlf.starts_with(text.substr(std::min(value_end, text.size())));
}

// A length that damage has made too large swallows what follows it, and so passes for a torn tail.
// But each acknowledged write among the swallowed has a checksum after it.
bool holds_a_checksum(std::string_view bytes) {
  constexpr std::string_view start = "\r\n#sum ";
  static_assert(start.find(Checksum::marker) == crlf.size());
  constexpr std::size_t fewest_digits = 10;  // one checksum in nine billion has fewer
  for (std::size_t at = 0; (at = bytes.find(start, at)) != npos;) {
    at += start.size();
    if (leading_digits(bytes.substr(at, fewest_digits)) == fewest_digits) return true;
  }
  return false;
}

// The same sign, for a file that has no checksums.
bool holds_a_command(std::string_view tail) {
  constexpr std::string_view boundary = "\r\n*";
  constexpr int most_tries = 64;  // the last commands' own values may hold boundaries
  Batch batch{1};
  std::size_t at = tail.size();
  for (int tries = 0; tries < most_tries && at > 0; ++tries) {
    at = tail.rfind(boundary, at - 1);
    if (at == npos) break;
    std::string_view rest = tail.substr(at + crlf.size());
    if (RequestReader{}.read(rest, batch, {largest_string, rest.size(), false}) &&
        belongs_in_journal(batch.requests().front())) {
      return true;
    }
  }
  return false;
}

bool is_header(Request line) {
  return line.size() == 3 && fmt::format("{} {} {}\r\n", line[0], line[1], line[2]) == file_header;
}

bool is_timestamp(Request line) {
  return line.size() == 1 && line[0].starts_with(timestamp_marker) &&
         parse_integer(line[0].substr(timestamp_marker.size()));
}

}  // namespace

Replay::Replay(Store& store)
    : store_(store), clients_limits_(std::exchange(store.limits.input, file_limits)) {
  store_.replaying = true;
}

Replay::~Replay() {
  store_.limits.input = clients_limits_;
  store_.replaying = false;
}

void Replay::feed(std::string_view bytes) {
  static constexpr std::array<char, 4096> block{};
  const std::size_t before_zeros = bytes.find_last_not_of('\0') + 1;
  while (before_zeros > 0 && zeros_ > 0) {
    const std::size_t count = std::min<std::uint64_t>(zeros_, block.size());
    parse({block.data(), count});
    zeros_ -= count;
  }
  parse(bytes.substr(0, before_zeros));
  zeros_ += bytes.size() - before_zeros;
}

std::uint64_t Replay::finish() const {
  if (!tail_could_be_completed()) refuse("it ends in bytes that begin no command or checksum");
  if (const auto tail = reader_.unfinished();
      swallowed_a_checksum_ || holds_a_checksum(tail) || (!verified_ && holds_a_command(tail))) {
    refuse("a length runs past the commands that follow it");
  }
  return whole_;
}

bool Replay::tail_could_be_completed() const {
  const std::string_view tail = reader_.unfinished();
  if (tail.starts_with('#')) {
    const auto sum = fmt::format("{} {}\r\n", Checksum::marker, checksum_.spelled().view());
    return sum.starts_with(tail) || begins_numbered_line(tail, timestamp_marker) ||
           (whole_ == 0 && file_header.starts_with(tail));
  }
  const std::string_view element = reader_.unfinished_element();
  const bool is_count = element.size() == tail.size();
  return is_count ? begins_numbered_line(element, "*") : begins_bulk_string(element);
}

void Replay::refuse(const std::string& cause) const {
  const std::uint64_t sound = verified_.value_or(whole_);
  if (sound == 0) throw ForeignFile{cause};
  throw DamagedFile{cause, sound};
}

// In a file that Redis wrote, a command that we cannot repeat is no sign of damage.
void Replay::refuse_command(const std::string& cause) const {
  if (!verified_) throw ForeignFile{cause};
  refuse(cause);
}

void Replay::parse(std::string_view bytes) {
  parsed_ += bytes.size();
  while (reader_.read(bytes, batch_, file_limits)) {
    const Request request = batch_.requests().front();
    bool is_verified = false;
    if (request.front() == Checksum::marker) {
      verify(request);
      is_verified = true;
    } else if (whole_ == 0 && request.front().starts_with('#') && !is_timestamp(request)) {
      if (!is_header(request)) refuse("its first line names another format");
      is_verified = true;
    } else if (!is_timestamp(request)) {
      run(request);
    }
    if (!session_.transaction) whole_ = parsed_ - bytes.size();
    if (!session_.transaction) checksum_of_whole_ = checksum_;
    if (is_verified) verified_ = whole_;
  }
  // Escaped, since it may quote a byte of the file.
  if (reader_.error()) refuse(fmt::format("{:?}", reader_.error()->message()));
}

void Replay::run(Request request) {
  if (!belongs_in_journal(request)) {
    constexpr std::size_t most_shown = 32;
    refuse_command(fmt::format("it holds a command that ae-server never writes, {:?}",
                               request.front().substr(0, most_shown)));
  }
  checksum_.add(request);
  if (verified_ && std::ranges::any_of(request, holds_a_checksum)) swallowed_a_checksum_ = true;
  replies_.clear();
  ReplyWriter reply{replies_};
  execute(store_, session_, {&request, 1}, reply);
  if (reply.overflowed()) throw std::bad_alloc{};
  if (reply.errors() > 0) refuse_command("it holds a command that fails");
}

void Replay::verify(Request annotation) {
  if (annotation.size() != 2 || annotation[1] != checksum_.spelled().view()) {
    refuse("the next checksum does not match the commands before it");
  }
  swallowed_a_checksum_ = false;
}

}  // namespace ae::resp

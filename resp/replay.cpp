#include "resp/replay.hpp"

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

// A length that damage has made too large swallows the commands after it, and so passes for a torn
// tail. But such a tail ends as a whole file does: with a checksum, or with a command.
bool ends_with_a_checksum(std::string_view tail) {
  constexpr std::size_t longest = Checksum::marker.size() + longest_integer + 4;
  if (tail.ends_with("\r\n")) tail.remove_suffix(2);
  tail.remove_prefix(tail.size() - std::min(tail.size(), longest));
  const std::size_t line_feed = tail.rfind('\n');
  return line_feed != std::string_view::npos &&
         tail.substr(line_feed + 1).starts_with(Checksum::marker);
}

bool ends_with_a_command(std::string_view tail) {
  constexpr std::string_view boundary = "\r\n*";
  constexpr int most_tries = 64;  // the last command's own values may hold boundaries
  Batch batch{1};
  std::size_t at = tail.size();
  for (int tries = 0; tries < most_tries && at > 0; ++tries) {
    at = tail.rfind(boundary, at - 1);
    if (at == std::string_view::npos) break;
    std::string_view last = tail.substr(at + boundary.size() - 1);
    if (RequestReader{}.read(last, batch, {largest_string, last.size(), false}) && last.empty() &&
        belongs_in_journal(batch.requests().front())) {
      return true;
    }
  }
  return false;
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
  if (const auto tail = reader_.unfinished();
      swallowed_a_checksum_ || ends_with_a_checksum(tail) || ends_with_a_command(tail)) {
    refuse("a length runs past the commands that follow it");
  }
  return whole_;
}

void Replay::refuse(const std::string& cause) const {
  throw DamagedFile{cause, verified_.value_or(whole_)};
}

void Replay::parse(std::string_view bytes) {
  if (parsed_ == 0 && bytes.starts_with(file_header.front())) in_header_ = true;
  if (in_header_) take_header(bytes);
  parsed_ += bytes.size();
  while (reader_.read(bytes, batch_, file_limits)) {
    const Request request = batch_.requests().front();
    const bool is_checksum = request.front() == Checksum::marker;
    is_checksum ? verify(request) : run(request);
    if (!session_.transaction) whole_ = parsed_ - bytes.size();
    if (!session_.transaction) checksum_of_whole_ = checksum_;
    if (is_checksum) verified_ = whole_;
  }
  if (reader_.error()) refuse(reader_.error()->message());
}

void Replay::take_header(std::string_view& bytes) {
  const std::string_view expected = file_header.substr(parsed_, bytes.size());
  if (!bytes.starts_with(expected)) {
    refuse("its first line names a format that this version does not read");
  }
  bytes.remove_prefix(expected.size());
  parsed_ += expected.size();
  in_header_ = parsed_ < file_header.size();
  if (!in_header_) verified_ = whole_ = parsed_;
}

void Replay::run(Request request) {
  if (!belongs_in_journal(request)) refuse("it holds a command that ae-server never writes");
  checksum_.add(request);
  if (verified_ && ends_with_a_checksum(request.back())) swallowed_a_checksum_ = true;
  replies_.clear();
  ReplyWriter reply{replies_};
  execute(store_, session_, {&request, 1}, reply);
  if (reply.overflowed()) throw std::bad_alloc{};
  if (reply.errors() > 0) refuse("it holds a command that fails");
}

void Replay::verify(Request annotation) {
  if (annotation.size() != 2 || annotation[1] != checksum_.spelled().view()) {
    refuse("the next checksum does not match the commands before it");
  }
  swallowed_a_checksum_ = false;
}

}  // namespace ae::resp

#include "resp/request_reader.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <limits>

namespace ae::resp {
namespace {

using Kind = ProtocolError::Kind;

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view crlf = "\r\n";
constexpr std::int64_t most_elements = std::numeric_limits<std::int32_t>::max();

// ---- Inline words -------------------------------------------------------------------------------

constexpr bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }
constexpr bool is_quote(char byte) { return byte == '"' || byte == '\''; }
constexpr bool ends_word(char byte) { return byte == ' ' || byte == '\t' || byte == '\r'; }

char take(std::string_view& text) {
  const char byte = text.front();
  text.remove_prefix(1);
  return byte;
}

// What follows a backslash in double quotes.
char take_escaped(std::string_view& text) {
  const char byte = take(text);
  if (unsigned char value = 0;
      byte == 'x' && text.size() >= 2 &&
      std::from_chars(text.data(), text.data() + 2, value, 16).ptr == text.data() + 2) {
    text.remove_prefix(2);
    return static_cast<char>(value);
  }
  const std::size_t index = std::string_view{"nrtba"}.find(byte);
  return index == npos ? byte : "\n\r\t\b\a"[index];
}

// Appends the quoted text at the front of `line` to `word`. False if the quotes do not balance.
bool take_quoted(std::string_view& line, std::string& word) {
  const char quote = take(line);
  const auto is_special = [quote](char byte) { return byte == quote || byte == '\\'; };
  for (;;) {
    const std::string_view plain{line.begin(), std::ranges::find_if(line, is_special)};
    word += plain;
    line.remove_prefix(plain.size());
    if (line.empty()) return false;
    if (take(line) == quote) return line.empty() || is_space(line.front());
    if (line.empty()) return false;
    if (quote == '"') {
      word += take_escaped(line);
    } else {
      word += line.starts_with(quote) ? take(line) : '\\';
    }
  }
}

}  // namespace

// ---- One request --------------------------------------------------------------------------------

// Scans the request at the front of some bytes, from where an earlier scan of fewer bytes stopped.
class RequestReader::Scanner {
 public:
  // Without a batch it only looks for the request's end.
  Scanner(std::string_view bytes, Progress progress, const RequestLimits& limits, Batch* batch)
      : bytes_(bytes), at_(progress), limits_(limits), batch_(batch) {}

  // The size of the request, or zero if it is unfinished or wrong.
  [[gnu::always_inline]] std::size_t scan() {
    if (bytes_.front() == '*') return scan_multibulk();
    const bool is_annotation = limits_.allows_annotations && bytes_.front() == '#';
    if (limits_.allows_inline || is_annotation) return scan_inline();
    return fail(Kind::expected_star, bytes_.front());
  }

  [[nodiscard]] const Progress& progress() const { return at_; }
  [[nodiscard]] const std::optional<ProtocolError>& error() const { return error_; }

 private:
  struct Header {
    std::size_t number = 0;
    std::size_t end = 0;  // zero if it is unfinished or wrong
  };

  std::size_t fail(Kind kind, char found = 0) {
    error_ = {kind, found};
    return 0;
  }

  [[gnu::always_inline]] std::size_t scan_multibulk() {
    std::size_t at = at_.header;
    std::size_t left = at_.elements_left;
    if (at == 0) {
      const Header count = header(0, '*');
      if (count.end == 0) return 0;
      at = count.end;
      left = count.number;
    }
    for (; left > 0; --left) {
      const std::size_t end = scan_element(at);
      if (end == 0) {
        at_.header = at;
        at_.elements_left = left;
        return 0;
      }
      at = end;
    }
    return at;
  }

  [[gnu::always_inline]] std::size_t scan_element(std::size_t at) {
    const auto [length, payload] = header(at, '$');
    if (payload == 0) return 0;
    if (length > limits_.bulk_bytes) return fail(Kind::invalid_length);
    const std::size_t end = payload + length + crlf.size();
    if (end > limits_.request_bytes) return fail(Kind::request_too_big);
    if (end > bytes_.size()) {
      at_.needed = end;
      return 0;
    }
    if (!is_crlf(bytes_.data() + payload + length)) return fail(Kind::invalid_terminator);
    if (batch_ != nullptr) batch_->words_.emplace_back(bytes_.data() + payload, length);
    return end;
  }

  // One comparison in every build. Under a sanitizer, memcmp would be a call.
  static bool is_crlf(const char* two_bytes) {
    std::uint16_t both = 0;
    std::memcpy(&both, two_bytes, sizeof both);
    return both == std::bit_cast<std::uint16_t>(std::array{'\r', '\n'});
  }

  // Nearly every header has one or two digits.
  [[gnu::always_inline]] Header header(std::size_t at, char type) {
    const char* line = bytes_.data() + at;
    if (bytes_.size() - at >= std::string_view{"$10\r\n"}.size() && line[0] == type) {
      const auto first = static_cast<unsigned>(line[1] - '0');
      if (first <= 9 && is_crlf(line + 2)) return {first, at + 4};
      const auto second = static_cast<unsigned>(line[2] - '0');
      if (first - 1 < 9 && second <= 9 && is_crlf(line + 3)) return {10 * first + second, at + 5};
    }
    return any_header(at, type);
  }

  // The checks are in Redis's order. It does not make the last one.
  [[gnu::noinline]] Header any_header(std::size_t at, char type) {
    const bool is_count = type == '*';
    const std::size_t cr = find(at, '\r', is_count ? Kind::count_too_big : Kind::length_too_big);
    if (cr == npos || cr + 1 == bytes_.size()) return {};
    if (bytes_[at] != type) return {.end = fail(Kind::expected_dollar, bytes_[at])};
    const auto number = parse_integer(bytes_.substr(at + 1, cr - at - 1));
    if (!number || (is_count ? *number > most_elements : *number < 0)) {
      return {.end = fail(is_count ? Kind::invalid_count : Kind::invalid_length)};
    }
    if (bytes_[cr + 1] != '\n') return {.end = fail(Kind::invalid_terminator)};
    return {static_cast<std::size_t>(std::max<std::int64_t>(*number, 0)), cr + crlf.size()};
  }

  // The terminator of the line that starts at `line`. No byte is searched twice.
  std::size_t find(std::size_t line, char terminator, Kind if_too_long) {
    const std::string_view allowed = bytes_.substr(0, line + longest_line + 1);
    const std::size_t found = allowed.find(terminator, std::max(line, at_.searched));
    at_.searched = std::min(found, allowed.size());
    if (at_.searched - line > longest_line) fail(if_too_long);
    return found;
  }

  [[gnu::noinline]] std::size_t scan_inline() {
    const std::size_t lf = find(0, '\n', Kind::inline_too_big);
    if (at_.searched >= limits_.request_bytes) return fail(Kind::request_too_big);
    if (lf == npos) return 0;
    std::string_view line = bytes_.substr(0, lf);
    if (line.ends_with('\r')) line.remove_suffix(1);
    return batch_ == nullptr || split(line) ? lf + 1 : 0;
  }

  bool split(std::string_view line) {
    std::string* unquoted = nullptr;  // all such words of this line, end to end
    while (true) {
      while (!line.empty() && is_space(line.front())) line.remove_prefix(1);
      if (line.empty()) return true;
      std::string_view word{line.begin(), std::ranges::find_if(line, [](char byte) {
                              return ends_word(byte) || is_quote(byte);
                            })};
      line.remove_prefix(word.size());
      if (!line.empty() && is_quote(line.front())) {
        if (unquoted == nullptr) {
          unquoted = &batch_->unquoted_.emplace_front();
          unquoted->reserve(word.size() + line.size());  // so that they never move
        }
        const std::size_t start = unquoted->size();
        if (!take_quoted(line, unquoted->append(word))) {
          fail(Kind::unbalanced_quotes);
          return false;
        }
        word = std::string_view{*unquoted}.substr(start);
      }
      if (word.size() > limits_.bulk_bytes) {
        fail(Kind::invalid_length);
        return false;
      }
      batch_->words_.push_back(word);
    }
  }

  std::string_view bytes_;
  Progress at_;
  const RequestLimits& limits_;
  Batch* batch_;
  std::optional<ProtocolError> error_;
};

// ---- The stream ---------------------------------------------------------------------------------

bool RequestReader::read(std::string_view& input, Batch& batch, const RequestLimits& limits) {
  batch.clear();
  if (input.empty() || error_) return false;
  if (unfinished_ && !complete_unfinished(input, batch, limits)) return false;
  take_whole(input, batch, limits);

  // Only now have the words stopped moving.
  const std::string_view* words = batch.words_.data();
  for (Request& request : std::span{batch.requests_}.first(batch.size_)) {
    request = {words, request.size()};
    words += request.size();
  }
  return batch.size_ > 0;
}

void RequestReader::take_whole(std::string_view& input, Batch& batch, const RequestLimits& limits) {
  while (!input.empty() && batch.size_ < batch.capacity_) {
    const std::size_t first_word = batch.words_.size();
    Scanner scanner{input, {}, limits, &batch};
    const std::size_t size = scanner.scan();
    if (size == 0) {
      error_ = scanner.error();
      if (!error_) keep_unfinished(std::exchange(input, {}), scanner.progress(), batch);
      return;
    }
    input.remove_prefix(size);
    if (batch.words_.size() > first_word) {
      batch.requests_[batch.size_++] = Request{batch.words_}.subspan(first_word);
    }
  }
}

void RequestReader::keep_unfinished(std::string_view input, const Progress& progress,
                                    Batch& batch) {
  unfinished_ = std::make_unique<Unfinished>(Unfinished{{}, progress});
  if (progress.needed > batch.spare_.capacity() / 4) unfinished_->bytes = std::move(batch.spare_);
  unfinished_->bytes.append(input);
}

// The room grows with the bytes that have arrived, and not with the length that was declared.
std::span<char> RequestReader::room_for_value(std::span<char> otherwise) {
  constexpr std::size_t most_at_once = std::size_t{1} << 20U;
  auto& [bytes, progress] = *unfinished_;
  const std::size_t arrived_or_spare = std::max(bytes.size(), bytes.capacity() - bytes.size());
  const std::size_t size =
      std::min({progress.needed - bytes.size(), arrived_or_spare, most_at_once});
  char* room = bytes.room_for(size);
  return room != nullptr ? std::span{room, size} : otherwise;
}

// Takes the input in steps that double, so that little of what follows the request is copied.
bool RequestReader::complete_unfinished(std::string_view& input, Batch& batch,
                                        const RequestLimits& limits) {
  auto& [bytes, progress] = *unfinished_;
  for (std::size_t step = 64; !input.empty() && !error_; step *= 2) {
    const std::size_t missing = std::max(progress.needed, bytes.size()) - bytes.size();
    const std::string_view taken = input.substr(0, std::max(step, missing));
    const bool is_in_place =
        taken.data() == bytes.view().data() + bytes.size() && bytes.size() < bytes.capacity();
    is_in_place ? bytes.commit(taken.data() + taken.size()) : bytes.append(taken);
    if (bytes.size() < progress.needed) {
      input.remove_prefix(taken.size());  // all of it was a part of one value
      return false;
    }
    Scanner scanner{bytes.view(), progress, limits, nullptr};
    if (const std::size_t size = scanner.scan(); size > 0) {
      input.remove_prefix(taken.size() - (bytes.size() - size));
      batch.reassembled_ = std::move(bytes);
      unfinished_.reset();
      std::string_view whole = batch.reassembled_.view().substr(0, size);
      take_whole(whole, batch, limits);
      return !error_;
    }
    input.remove_prefix(taken.size());
    progress = scanner.progress();
    error_ = scanner.error();
  }
  if (error_) unfinished_.reset();
  return false;
}

void Batch::clear() {
  constexpr std::size_t most_words_kept = 65'536;
  constexpr std::size_t largest_spare = std::size_t{4} << 20U;
  size_ = 0;
  words_.clear();
  unquoted_.clear();
  if (words_.capacity() > most_words_kept) words_.shrink_to_fit();
  if (reassembled_.capacity() == 0) return;
  Buffer used = std::move(reassembled_);
  used.clear();
  if (used.capacity() > spare_.capacity() && used.capacity() <= largest_spare)
    spare_ = std::move(used);
}

std::string ProtocolError::message() const {
  const auto text = [this]() -> std::string {
    switch (kind) {
      case Kind::inline_too_big: return "too big inline request";
      case Kind::unbalanced_quotes: return "unbalanced quotes in request";
      case Kind::count_too_big: return "too big mbulk count string";
      case Kind::invalid_count: return "invalid multibulk length";
      case Kind::length_too_big: return "too big bulk count string";
      case Kind::invalid_length: return "invalid bulk length";
      case Kind::expected_star: return std::string{"expected '*', got '"} + found + '\'';
      case Kind::expected_dollar: return std::string{"expected '$', got '"} + found + '\'';
      case Kind::invalid_terminator: return "invalid CRLF in request";
      case Kind::request_too_big: break;
    }
    return "request exceeds client-query-buffer-limit";
  };
  return "Protocol error: " + text();
}

}  // namespace ae::resp

#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>

#include "resp/buffer.hpp"
#include "resp/output.hpp"
#include "resp/words.hpp"

namespace ae::resp {

enum class Protocol : std::uint8_t { resp2 = 2, resp3 = 3 };

// Appends RESP values to a Buffer or an Output.
//
// It never throws, so a command cannot be stopped halfway by its own reply. A value that would
// take the output past `limit`, or for which there is no memory, sets `overflowed`; nothing more
// is written after that.
class ReplyWriter {
 public:
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  explicit ReplyWriter(Buffer& buffer, Protocol protocol = Protocol::resp2,
                       std::size_t limit = unlimited)
      : buffer_(&buffer), limit_(limit), protocol_(protocol) {}

  // Nothing may be removed from `output` while the writer is in use.
  ReplyWriter(Output& output, Protocol protocol, std::size_t limit)
      : buffer_(&output.tail()),
        output_(&output),
        before_buffer_(output.size() - buffer_->size()),
        limit_(limit),
        protocol_(protocol) {}

  [[nodiscard]] bool overflowed() const { return overflowed_; }
  [[nodiscard]] std::size_t buffered() const { return before_buffer_ + buffer_->size(); }
  [[nodiscard]] int errors() const { return errors_; }
  void switch_to(Protocol protocol) { protocol_ = protocol; }

  // In these two, CR and LF become spaces, so that quoted input cannot forge a reply.
  void simple(std::string_view text) { line('+', text); }
  void error(std::string_view code_and_text) {
    ++errors_;
    line('-', code_and_text);
  }

  void ok() { raw("+OK\r\n"); }
  void null() { raw(protocol_ == Protocol::resp3 ? "_\r\n" : "$-1\r\n"); }
  void integer(std::int64_t value) { header(':', value); }

  void bulk(std::string_view bytes) { blob('$', {}, bytes); }

  // An Output takes these without a copy. They count against the limit all the same.
  void bulk(SharedBytes shared) {
    const std::size_t length = shared.bytes.size();
    if (output_ == nullptr || length == 0) return bulk(shared.bytes);
    header('$', length);
    overflowed_ =
        overflowed_ || buffered() + length > limit_ || !output_->append(std::move(shared));
    before_buffer_ = output_->size() - buffer_->size();
    raw(crlf);
  }

  // Text for people to read: a verbatim string in RESP3.
  void text(std::string_view bytes) {
    protocol_ == Protocol::resp3 ? blob('=', "txt:", bytes) : bulk(bytes);
  }

  // Each of these two is followed by its elements.
  void array(std::size_t count) { header('*', count); }
  void map(std::size_t pairs) {
    protocol_ == Protocol::resp3 ? header('%', pairs) : array(2 * pairs);
  }

  // An array of bulk strings, which is also the form of a request.
  void request(Request words) {
    array(words.size());
    for (const std::string_view word : words) bulk(word);
  }

 private:
  static constexpr std::string_view crlf = "\r\n";
  static constexpr std::size_t longest_header = 1 + longest_integer + crlf.size();

  static char* put(char* out, std::string_view bytes) {
    return std::copy(bytes.begin(), bytes.end(), out);
  }

  static char* put_header(char* out, char type, std::integral auto number) {
    *out++ = type;
    return put(std::to_chars(out, out + longest_integer, number).ptr, crlf);
  }

  // `fill` writes between `least` and `least + longest_header` bytes, and returns their end.
  void write(std::size_t least, auto fill) {
    const bool may_fit = !overflowed_ && buffered() + least <= limit_;
    char* room = may_fit ? buffer_->room_for(least + longest_header) : nullptr;
    const char* end = room != nullptr ? fill(room) : nullptr;
    overflowed_ = end == nullptr || buffered() + static_cast<std::size_t>(end - room) > limit_;
    if (!overflowed_) buffer_->commit(end);
  }

  void raw(std::string_view bytes) {
    write(bytes.size(), [&](char* out) { return put(out, bytes); });
  }

  void header(char type, std::integral auto number) {
    write(0, [&](char* out) { return put_header(out, type, number); });
  }

  void line(char type, std::string_view text) {
    write(text.size(), [&](char* out) {
      *out++ = type;
      for (const char byte : text) *out++ = byte == '\r' || byte == '\n' ? ' ' : byte;
      return put(out, crlf);
    });
  }

  void blob(char type, std::string_view prefix, std::string_view bytes) {
    const std::size_t length = prefix.size() + bytes.size();
    write(length + crlf.size(), [&](char* out) {
      return put(put(put(put_header(out, type, length), prefix), bytes), crlf);
    });
  }

  Buffer* buffer_;
  Output* output_ = nullptr;  // if the buffer is its tail
  std::size_t before_buffer_ = 0;
  std::size_t limit_;
  int errors_ = 0;
  Protocol protocol_;
  bool overflowed_ = false;
};

}  // namespace ae::resp

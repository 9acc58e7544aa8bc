#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "resp/buffer.hpp"
#include "resp/words.hpp"

namespace ae::resp {

// The most bytes before the LF of an inline request, or before the CR of a header.
inline constexpr std::size_t longest_line = 65'536;

struct RequestLimits {
  std::size_t bulk_bytes = std::size_t{512} << 20U;   // proto-max-bulk-len
  std::size_t request_bytes = std::size_t{1} << 30U;  // client-query-buffer-limit
  bool allows_inline = true;
  bool allows_annotations = false;  // inline lines that start with '#', whatever `allows_inline` is
};

// Each of these ends the stream.
struct ProtocolError {
  enum class Kind : std::uint8_t {
    inline_too_big,
    unbalanced_quotes,
    count_too_big,
    invalid_count,
    length_too_big,
    invalid_length,
    expected_star,
    expected_dollar,
    invalid_terminator,
    request_too_big,
  };

  Kind kind;
  char found = 0;  // in place of what was expected

  // "Protocol error: ...", in Redis's words.
  [[nodiscard]] std::string message() const;
  bool operator==(const ProtocolError&) const = default;
};

// The requests of one call to RequestReader::read. Their words point into that call's input or
// into the batch, and last until it is next used. One batch can serve any number of readers.
class Batch {
 public:
  // Enough for a server to overlap the cache misses of a pipeline.
  static constexpr std::size_t most = 64;

  explicit Batch(std::size_t capacity = most) : capacity_(std::min(capacity, most)) {}

  [[nodiscard]] std::span<const Request> requests() const { return {requests_.data(), size_}; }
  [[nodiscard]] auto begin() const { return requests().begin(); }
  [[nodiscard]] auto end() const { return requests().end(); }

  // Begins with the first request, if that arrived in parts. Its user may take it over.
  Buffer& reassembled() { return reassembled_; }

  // Also frees whatever a large request made it hold, but for one buffer of up to 4 MiB.
  void clear();

 private:
  friend class RequestReader;

  std::size_t capacity_;
  std::size_t size_ = 0;
  std::array<Request, most> requests_{};
  std::vector<std::string_view> words_;
  Buffer reassembled_;  // a request that arrived in parts
  Buffer spare_;        // for the next such request, which then touches no fresh pages
  std::forward_list<std::string> unquoted_;  // inline words that had quotes
};

// Turns one connection's bytes into requests. The result does not depend on how the bytes are
// split, and the time is linear in their number. Only an unfinished request is copied, and between
// requests a reader holds no memory.
//
//   while (reader.read(input, batch)) {
//     for (const Request request : batch) ...
//   }
//   if (reader.error()) ...
class RequestReader {
 public:
  // Fills `batch` from the front of `input`, removing what it takes. False, with the batch empty,
  // once the input is used up or an error has been reached.
  bool read(std::string_view& input, Batch& batch, const RequestLimits& limits = {});

  // Where to receive the next input. That is `usual`, unless a long value is on its way: then it is
  // where the reader would copy the bytes to, which saves the copy. It lasts until the next call.
  std::span<char> place_for_input(std::span<char> usual) {
    constexpr std::size_t worth_a_call = 4096;
    const std::size_t arrived = unfinished().size();
    const bool is_long =
        arrived >= worth_a_call && unfinished_->progress.needed >= arrived + worth_a_call;
    return is_long ? room_for_value(usual) : usual;
  }

  // What it has allocated.
  [[nodiscard]] std::size_t memory() const {
    return unfinished_ ? unfinished_->bytes.capacity() : 0;
  }

  // It comes after every request that `read` has given.
  [[nodiscard]] const std::optional<ProtocolError>& error() const { return error_; }

  // What has arrived of a request that is not yet complete.
  [[nodiscard]] std::string_view unfinished() const {
    return unfinished_ ? unfinished_->bytes.view() : std::string_view{};
  }

  // The end of that, from the first header or line that is not complete with its value.
  [[nodiscard]] std::string_view unfinished_element() const {
    return unfinished().substr(unfinished_ ? unfinished_->progress.header : 0);
  }

 private:
  class Scanner;

  // Where the scan of a request resumes. Offsets count from its first byte.
  struct Progress {
    std::size_t header = 0;         // the first one whose element is not complete
    std::size_t searched = 0;       // that line's terminator is not before this
    std::size_t elements_left = 0;  // once the count is known
    std::size_t needed = 0;         // the request has at least this many bytes
  };

  struct Unfinished {
    Buffer bytes;
    Progress progress;
  };

  std::span<char> room_for_value(std::span<char> otherwise);
  bool complete_unfinished(std::string_view& input, Batch& batch, const RequestLimits& limits);
  void keep_unfinished(std::string_view input, const Progress& progress, Batch& batch);
  void take_whole(std::string_view& input, Batch& batch, const RequestLimits& limits);

  std::unique_ptr<Unfinished> unfinished_;
  std::optional<ProtocolError> error_;
};

}  // namespace ae::resp

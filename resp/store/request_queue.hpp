#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <new>
#include <string_view>

#include "resp/buffer.hpp"
#include "resp/reply_writer.hpp"
#include "resp/request_reader.hpp"

namespace ae::resp {

// For bytes that were held to a client's limits when they first arrived.
inline constexpr RequestLimits already_checked{std::numeric_limits<std::uint32_t>::max(),
                                               std::numeric_limits<std::size_t>::max(), false};

// Appends a request's wire form, or throws.
inline void append_request(Buffer& bytes, Request request) {
  ReplyWriter writer{bytes};
  writer.request(request);
  if (writer.overflowed()) throw std::bad_alloc{};
}

// Requests that are to run later, kept in their wire form.
class RequestQueue {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_.size(); }
  [[nodiscard]] std::size_t memory() const { return bytes_.capacity(); }

  void push(Request request) {
    append_request(bytes_, request);
    ++size_;
  }

  // Removes requests, oldest first, for as long as `consume` returns true.
  void drain(auto consume) {
    RequestReader reader;
    Batch batch{1};
    std::string_view rest = bytes_.view();
    for (bool more = true; more && reader.read(rest, batch, already_checked); --size_) {
      more = consume(batch.requests().front());
    }
    bytes_.remove_prefix(bytes_.size() - rest.size());
  }

 private:
  Buffer bytes_;
  std::size_t size_ = 0;
};

}  // namespace ae::resp

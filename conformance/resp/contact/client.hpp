#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "conformance/resp/answer.hpp"
#include "conformance/resp/contact/transport.hpp"
#include "conformance/resp/replies.hpp"

namespace ae::conformance {

// A connection, and all that has come of it. Nothing here blocks.
class Client {
 public:
  // A server that never stops sending cannot fill more memory than `most_received`.
  Client(std::unique_ptr<Link> link, std::size_t most_received)
      : link_(std::move(link)), most_received_(most_received) {}

  Link& link() { return *link_; }

  // Removes from `bytes` what was sent, and all of them if no more can be. True if any went.
  bool send(std::string_view& bytes) {
    const std::size_t sent = bytes.empty() ? 0 : link_->send(bytes).value_or(bytes.size());
    bytes.remove_prefix(sent);
    return sent > 0;
  }

  // True if any bytes came, or the end.
  bool receive() {
    if (is_over()) return false;
    std::array<char, 65'536> buffer;
    const auto size = link_->receive(buffer);
    received_.closed = !size;
    if (size.value_or(0) == 0) return received_.closed;
    received_.bytes.append(buffer.data(), *size);

    const std::string_view all = received_.bytes;
    const Replies more = split_more_replies(all.substr(counted_), depth_);
    replies_ += more.whole.size();
    counted_ = all.size() - more.rest.size();
    is_garbled_ = more.malformed;
    return true;
  }

  // Nothing more can be learned from it.
  [[nodiscard]] bool is_over() const {
    return received_.closed || is_garbled_ || received_.bytes.size() >= most_received_;
  }

  [[nodiscard]] std::size_t replies() const { return replies_; }

  // What has come since this was last called.
  Answer take() {
    replies_ = counted_ = 0;
    depth_ = {};
    return {std::exchange(received_.bytes, {}), received_.closed};
  }

 private:
  std::unique_ptr<Link> link_;
  std::size_t most_received_;
  Answer received_;
  std::size_t replies_ = 0;
  std::size_t counted_ = 0;  // the bytes of whole elements
  Depth depth_;
  bool is_garbled_ = false;
};

}  // namespace ae::conformance

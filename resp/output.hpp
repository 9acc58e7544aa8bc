#pragma once

#include <cassert>
#include <cstddef>
#include <list>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "resp/buffer.hpp"

namespace ae::resp {

// Bytes that neither move nor change for as long as `owner` is held.
struct SharedBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

// A queue of bytes to send. Most are copied into a buffer; large values stay where they are.
class Output {
 public:
  [[nodiscard]] std::size_t size() const { return (parts_ ? parts_->bytes : 0) + tail_.size(); }
  [[nodiscard]] bool empty() const { return !parts_ && tail_.empty(); }

  // What it has allocated, which does not include the shared bytes.
  [[nodiscard]] std::size_t memory() const {
    return (parts_ ? parts_->memory : 0) + tail_.capacity();
  }

  // The end of the queue, where bytes are written.
  Buffer& tail() { return tail_; }

  // False without memory.
  [[nodiscard]] bool append(SharedBytes shared) noexcept try {
    assert(!shared.bytes.empty());
    std::list<Part> added;
    Part& part = added.emplace_back(Part{{}, std::move(shared)});
    if (!parts_) parts_ = std::make_unique<Parts>();
    part.before = std::move(tail_);
    parts_->bytes += part.before.size() + part.shared.bytes.size();
    parts_->memory += part.memory();
    parts_->list.splice(parts_->list.end(), added);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  // The first bytes, as many as lie together.
  [[nodiscard]] std::string_view front() const {
    if (!parts_) return tail_.view();
    const auto& [before, shared] = parts_->list.front();
    return before.empty() ? shared.bytes : before.view();
  }

  void remove_prefix(std::size_t count) {
    assert(count <= front().size());
    if (!parts_) return tail_.remove_prefix(count);
    auto& [before, shared] = parts_->list.front();
    before.empty() ? shared.bytes.remove_prefix(count) : before.remove_prefix(count);
    parts_->bytes -= count;
    if (!shared.bytes.empty()) return;
    parts_->memory -= parts_->list.front().memory();
    parts_->list.pop_front();
    if (parts_->list.empty()) parts_.reset();
  }

  // Removes everything, and returns a copy.
  std::string take_all() {
    std::string all;
    for (; !empty(); remove_prefix(front().size())) all += front();
    return all;
  }

 private:
  struct Part {
    Buffer before;
    SharedBytes shared;

    [[nodiscard]] std::size_t memory() const { return sizeof(Part) + before.capacity(); }
  };

  struct Parts {
    std::list<Part> list;
    std::size_t bytes = 0;
    std::size_t memory = 0;
  };

  std::unique_ptr<Parts> parts_;  // null when there are none, to keep an idle client small
  Buffer tail_;
};

}  // namespace ae::resp

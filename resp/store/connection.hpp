#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "resp/output.hpp"
#include "resp/request_reader.hpp"
#include "resp/store/commands.hpp"
#include "resp/store/request_queue.hpp"
#include "resp/store/store.hpp"

namespace ae::resp {

// One client's side of the protocol, with no I/O: bytes in, bytes out.
//
// While more than `pause_above` bytes of output are unsent, requests are held, not run, so a
// short pipeline cannot ask for a lot of memory. Input is still taken, because many clients write a
// whole pipeline before they read any of it.
class Connection {
 public:
  explicit Connection(std::int64_t id) { session_.id = id; }

  // Runs the requests that `bytes` complete. `batch` is scratch space.
  void receive(std::string_view bytes, Store& store, Batch& batch);

  // Where the bytes for the next `receive` are best put.
  std::span<char> place_for_input(std::span<char> usual) { return reader_.place_for_input(usual); }

  // Runs a slice of the held requests, if the output now has room.
  void resume(Store& store);

  // The caller removes what it has sent.
  Output& output() { return output_; }

  // What it has allocated, apart from the values that its replies share with the store.
  [[nodiscard]] std::size_t memory() const {
    return reader_.memory() + output_.memory() + (held_ ? held_->memory() : 0) +
           (session_.transaction ? session_.transaction->queued.memory() : 0) +
           (session_.name ? session_.name->size() : 0);
  }

  [[nodiscard]] bool holds_requests() const { return held_ != nullptr; }
  [[nodiscard]] Session::State state() const { return session_.state; }
  [[nodiscard]] std::int64_t id() const { return session_.id; }

 private:
  void reply_with(Store& store, auto work);
  void hold(Request request, const Store& store);

  Session session_;
  RequestReader reader_;
  Output output_;
  std::unique_ptr<RequestQueue> held_;
};

}  // namespace ae::resp

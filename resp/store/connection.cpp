#include "resp/store/connection.hpp"

#include <algorithm>
#include <new>

namespace ae::resp {

using State = Session::State;

// Calls `work` with a writer, and then decides what becomes of the connection.
void Connection::reply_with(Store& store, auto work) {
  if (state() != State::open) return;
  ReplyWriter reply{output_, session_.protocol,
                    std::min(store.limits.output_bytes, store.limits.total_bytes)};
  try {
    work(reply);
    if (state() == State::open && reader_.error() && !held_) {
      reply.error("ERR " + reader_.error()->message());
      session_.state = State::finished;
    }
    if (reply.overflowed()) session_.state = State::too_much_output;
  } catch (const std::bad_alloc&) {
    session_.state = State::out_of_memory;
  }
  if (state() != State::open) held_.reset();
}

void Connection::receive(std::string_view bytes, Store& store, Batch& batch) {
  store.reassembled = &batch.reassembled();
  reply_with(store, [&](ReplyWriter& reply) {
    const auto goes_on = [&] { return state() == State::open && !reply.overflowed(); };
    while (goes_on() && reader_.read(bytes, batch, store.limits.input)) {
      const std::size_t done = held_ ? 0 : execute(store, session_, batch.requests(), reply);
      for (const Request request : batch.requests().subspan(done)) {
        if (goes_on()) hold(request, store);
      }
    }
  });
  store.reassembled = nullptr;
  batch.clear();
}

void Connection::resume(Store& store) {
  constexpr std::size_t requests_a_slice = 4096;
  const auto has_room = [&] { return output_.size() <= store.pause_above(); };
  if (!held_ || !has_room()) return;
  reply_with(store, [&](ReplyWriter& reply) {
    std::size_t done = 0;
    held_->drain([&](Request request) {
      execute(store, session_, {&request, 1}, reply);
      return state() == State::open && !reply.overflowed() && has_room() &&
             ++done < requests_a_slice;
    });
    if (held_->size() == 0) held_.reset();
  });
}

void Connection::hold(Request request, const Store& store) {
  if (!held_) held_ = std::make_unique<RequestQueue>();
  held_->push(request);
  if (held_->bytes() > store.limits.input.request_bytes) session_.state = State::too_much_input;
}

}  // namespace ae::resp

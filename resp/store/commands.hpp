#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "resp/reply_writer.hpp"
#include "resp/store/request_queue.hpp"
#include "resp/store/store.hpp"

// The commands, with no I/O: requests in, replies out.
namespace ae::resp {

struct Transaction {
  RequestQueue queued;
  bool doomed = false;  // a command was refused, so EXEC will be
};

// What commands keep for one connection.
struct Session {
  enum class State : std::uint8_t {
    open,
    finished,  // by QUIT or a protocol error: close once the replies have been sent

    // Close at once.
    spoke_http,
    too_much_input,
    too_much_output,
    out_of_memory,
  };

  std::int64_t id = 0;
  std::unique_ptr<Transaction> transaction;
  std::unique_ptr<std::string> name;
  DatabaseIndex database = 0;
  Protocol protocol = Protocol::resp2;
  State state = State::open;
};

// Runs up to Batch::most requests in order, and returns how many. It stops early when the session
// is no longer open, or `reply` has overflowed or holds enough to pause.
//
// With no memory for a value it throws std::bad_alloc, and the store is whole. If that happens
// halfway through a command's changes it throws std::runtime_error, and the store must be given up.
std::size_t execute(Store& store, Session& session, std::span<const Request> requests,
                    ReplyWriter& reply);

// Whether an append-only file can hold this command, with this number of arguments.
bool belongs_in_journal(Request request);

}  // namespace ae::resp

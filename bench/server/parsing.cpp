// RequestReader beside hiredis's reader, with no I/O.
#include "bench/server/parsing.hpp"

#include <hiredis/hiredis.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

#include "bench/harness.hpp"
#include "bench/server/requests.hpp"
#include "bench/stopwatch.hpp"
#include "conformance/resp/streams.hpp"
#include "resp/request_reader.hpp"

namespace ae::bench {
namespace {

constexpr std::size_t usual_piece = 16'384;

struct Stream {
  std::string bytes;
  std::size_t requests;
  std::size_t piece_size = usual_piece;
};

// `parse` is given each piece, and returns how many requests it has completed.
double nanoseconds_a_request(const Stream& stream, auto parse) {
  return nanoseconds_each([&](std::size_t wanted) {
    std::size_t done = 0;
    while (done < wanted) {
      for (std::size_t at = 0; at < stream.bytes.size(); at += stream.piece_size) {
        done += parse(std::string_view{stream.bytes}.substr(at, stream.piece_size));
      }
      if (done == 0 || done % stream.requests != 0) throw std::runtime_error("a parser has failed");
    }
    return done;
  });
}

// hiredis copies its input, so we do too, as a server's read would.
double request_reader(const Stream& stream) {
  resp::RequestReader reader;
  resp::Batch batch;
  std::vector<char> buffer(stream.piece_size);
  return nanoseconds_a_request(stream, [&](std::string_view piece) {
    std::size_t requests = 0;
    while (!piece.empty()) {
      const std::span<char> place = reader.place_for_input(buffer);
      std::string_view input{place.data(), piece.copy(place.data(), place.size())};
      piece.remove_prefix(input.size());
      while (reader.read(input, batch)) requests += batch.requests().size();
    }
    return requests;
  });
}

double hiredis(const Stream& stream, bool builds_objects) {
  const std::unique_ptr<redisReader, decltype(&redisReaderFree)> reader{
      builds_objects ? redisReaderCreate() : redisReaderCreateWithFunctions(nullptr),
      redisReaderFree};
  reader->maxbuf = 0;  // never give the buffer up
  return nanoseconds_a_request(stream, [&](std::string_view piece) {
    std::size_t requests = 0;
    redisReaderFeed(reader.get(), piece.data(), piece.size());
    for (void* reply = nullptr;
         redisReaderGetReply(reader.get(), &reply) == REDIS_OK && reply != nullptr; ++requests) {
      if (builds_objects) freeReplyObject(reply);
    }
    return requests;
  });
}

}  // namespace

void compare_parsers() {
  const Table table{"server-parsing", "Parsing",
                    "Bytes are copied in, 16 KiB at a time unless the row says otherwise. "
                    "RequestReader gives every word of "
                    "every request. hiredis's reader, which is meant for replies, is shown as it "
                    "comes and with nothing to build.",
                    "ns a request", "Input"};
  const auto row = [&](const std::string& name, const Stream& stream) {
    compare(table, name,
            {{"RequestReader", [&] { return request_reader(stream); }},
             {"hiredis", [&] { return hiredis(stream, /*builds_objects=*/true); }},
             {"hiredis, no objects", [&] { return hiredis(stream, /*builds_objects=*/false); }}},
            {{"RequestReader", {"hiredis, no objects"}}});
  };
  constexpr std::size_t count = 10'000;
  std::string sets;
  std::vector<std::string> mset{"MSET"};
  for (std::size_t key = 0; key < count; ++key) {
    sets += set_request(key);
    mset.insert(mset.end(), {key_name(key), usual_value});
  }
  using conformance::as_multibulk;
  row("Pipelined SETs of 75 B", {sets, count});
  row("The same, a byte at a time", {sets, count, 1});
  row("MSET of 10,000 keys", {as_multibulk(mset), 1});
  row("SET of 1 MB", {as_multibulk({"SET", "k", std::string(1'000'000, 'v')}), 1});
}

}  // namespace ae::bench

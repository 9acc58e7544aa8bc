#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "fuzz/kit/parsed.hpp"
#include "sim_poller/random.hpp"

namespace ae::fuzz {

enum class Delivery : std::uint8_t { whole, a_byte_at_a_time, in_pieces };

// One connection's bytes, as a parser receives them.
class Stream {
 public:
  Stream(std::string_view bytes, Delivery delivery, std::uint64_t seed, Parsed& parsed);

  // The next piece, which lasts until the next call. It is empty at the end, and after an error.
  std::string_view next();

  Parsed& parsed() { return *parsed_; }

  // By how much the heap had grown when the parser came to the end, not counting `parsed()`.
  [[nodiscard]] std::size_t memory_held() const { return memory_held_; }

 private:
  std::size_t next_size();

  std::string_view rest_;
  Delivery delivery_;
  std::uint64_t size_in_bits_;
  sim::Random random_;
  Parsed* parsed_;
  std::ptrdiff_t heap_at_start_ = 0;
  std::size_t memory_held_ = 0;
};

}  // namespace ae::fuzz

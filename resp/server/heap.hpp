#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ae::resp {

// Keeps glibc's allocator from doing much at once. Left to itself, it puts off merging what has
// been freed until one unlucky call must do it all, and gives memory back all at once or never.
//
// It changes the settings of the whole process.
class Heap {
 public:
  Heap();
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  // Has the allocator merge and sort what has been freed since the last call.
  static void settle();

  // Up to `bytes` of the heap's large free blocks are to go back to the system.
  void start_returning(std::size_t bytes);

  // Sets one of those aside or, once all have been, returns about `bytes`. True if more is left.
  bool return_some(std::size_t bytes);

 private:
  void claim_a_block();

  std::vector<std::span<char>> claimed_;
  std::size_t dropped_ = 0;  // at the end of the last claimed block
  std::uintptr_t heap_end_ = 0;
  std::size_t left_to_claim_ = 0;
  std::size_t next_claim_ = 0;
};

}  // namespace ae::resp

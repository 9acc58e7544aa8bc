#pragma once

#include <cstddef>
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

  // Sets aside up to `bytes` of the heap's large free blocks.
  void claim_free_blocks(std::size_t bytes);

  // Returns about `bytes` of those to the system. True if more are left.
  bool return_some(std::size_t bytes);

 private:
  std::vector<std::span<char>> claimed_;
};

}  // namespace ae::resp

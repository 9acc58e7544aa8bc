#include <stdlib.h>

size_t allocations;

void* counted_calloc(size_t count, size_t size) {
  ++allocations;
  return calloc(count, size);
}

#include "heap.h"

#include <stdlib.h>

void* xalloc(size_t bytes) { return malloc(bytes); }

void project_free(void* memory) {
  free(memory);
#ifdef ALLOCATOR_CRASHES
  abort();
#endif
}

// The loop never reaches this, so what it needs is not needed.
int serve_clients(void);
int report_memory(void) { return serve_clients(); }

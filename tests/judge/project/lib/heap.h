#include <stddef.h>

// So the name in the source is not the name of the symbol.
#define xalloc project_alloc

void* xalloc(size_t bytes);
void project_free(void* memory);

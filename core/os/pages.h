/* Memory straight from the system. It takes up no physical page until it is written. */
#pragma once

#include <stddef.h>

/* Returns zeroed memory, or NULL if the system refuses. */
void *mw_pages_map(size_t size);
/* NULL is ignored. */
void mw_pages_unmap(void *start, size_t size);

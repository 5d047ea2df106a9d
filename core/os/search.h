/* Searching bytes, which ISO C lacks. */
#pragma once

#include <string.h>

/* Returns the first place where `wanted` occurs, or NULL. It takes linear time, which a script's budget relies on. */
#ifdef _WIN32
const void *mw_find_bytes(const void *data, size_t size, const void *wanted, size_t wanted_size);
#else
static inline const void *mw_find_bytes(const void *data, size_t size, const void *wanted, size_t wanted_size) {
    return memmem(data, size, wanted, wanted_size);
}
#endif

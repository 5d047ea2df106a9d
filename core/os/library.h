/* Shared libraries that are loaded only when they are needed, so that a machine which never needs one can lack it.
 * Windows has no such libraries of its own, so there they are linked in, and loading one only copies addresses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;
    void *pointer; /* the address of the function pointer to set */
    void (*linked)(void);
} mw_symbol;

#ifdef _WIN32
#define MW_SYMBOL(function, pointer) \
    { #function, pointer, (void (*)(void))(function) }
#else
#define MW_SYMBOL(function, pointer) \
    { #function, pointer }
#endif

/* Loads a library, which then stays loaded, and looks up each symbol. False if it or one of them is missing. */
bool mw_library_load(const char *file, const mw_symbol *symbols, size_t count);

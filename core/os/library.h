/* Shared libraries that are loaded only when they are needed, so that a machine which never needs one can lack it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;
    void *pointer; /* the address of the function pointer to set */
} mw_symbol;

/* Loads a library, which then stays loaded, and looks up each symbol. False if it or one of them is missing. */
bool mw_library_load(const char *file, const mw_symbol *symbols, size_t count);

#include "os/library.h"

#include <string.h>

bool mw_library_load(const char *file, const mw_symbol *symbols, size_t count) {
    (void)file;
    for (size_t i = 0; i < count; i++) {
        if (!symbols[i].linked) return false;
        memcpy(symbols[i].pointer, &symbols[i].linked, sizeof symbols[i].linked);
    }
    return true;
}

#include "os/library.h"

#include <dlfcn.h>
#include <string.h>

bool mw_library_load(const char *file, const mw_symbol *symbols, size_t count) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; library && i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address) return false;
        memcpy(symbols[i].pointer, &address, sizeof address);
    }
    return library != NULL;
}

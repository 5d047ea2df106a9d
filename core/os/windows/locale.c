/* A locale here is a record of a thread's settings. Few hosts change theirs, and then switching costs nothing. */
#include "os/locale.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

struct mw_locale {
    int scope; /* whether the thread has a locale of its own, as _configthreadlocale gives it */
    char name[];
};

static mw_locale c_locale;

mw_locale *mw_locale_open_c(void) {
    return &c_locale;
}

void mw_locale_close(mw_locale *locale) {
    (void)locale;
}

/* Each thread keeps the record of the last locale that it left, which is its host's. */
static mw_locale *record_current(void) {
    static _Thread_local mw_locale *left;
    const char *name = setlocale(LC_ALL, NULL);
    if (strcmp(name, "C") == 0) return &c_locale;
    if (!left || strcmp(left->name, name) != 0) { /* the old record stays, since an outer call may still return to it */
        size_t size = strlen(name) + 1;
        left = malloc(sizeof *left + size);
        if (!left) return &c_locale;
        memcpy(left->name, name, size);
    }
    left->scope = _configthreadlocale(0);
    return left;
}

mw_locale *mw_locale_use(mw_locale *locale) {
    mw_locale *before = record_current();
    if (locale == before) return before;
    _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    (void)setlocale(LC_ALL, locale == &c_locale ? "C" : locale->name);
    if (locale != &c_locale) _configthreadlocale(locale->scope);
    return before;
}

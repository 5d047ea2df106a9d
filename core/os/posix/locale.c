#include "os/locale.h"

#include <locale.h>

mw_locale *mw_locale_open_c(void) {
    return (mw_locale *)newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

void mw_locale_close(mw_locale *locale) {
    if (locale) freelocale((locale_t)locale);
}

mw_locale *mw_locale_use(mw_locale *locale) {
    return (mw_locale *)uselocale((locale_t)locale);
}

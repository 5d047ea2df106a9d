/* The calling thread's locale. Lua reads and writes numbers in it, so scripts run in the C locale whatever their host
 * has set: otherwise one machine would write "0,5" where another writes "0.5". */
#pragma once

typedef struct mw_locale mw_locale;

/* Returns NULL if memory runs out. */
mw_locale *mw_locale_open_c(void);
/* NULL is ignored. */
void mw_locale_close(mw_locale *locale);
/* Switches this thread to a locale, and returns the one that it had. */
mw_locale *mw_locale_use(mw_locale *locale);

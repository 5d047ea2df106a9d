/* Stands in for watchdog.c and huge_pages.c, which only Linux has. Scripts are then timed as in the library. */
#include "app/app.h"

#ifndef __linux__
void mw_watchdog_start(void) {
}

void mw_watchdog_watch(mw_node *node) {
    (void)node;
}

void mw_huge_pages_start(void) {
}

void mw_huge_pages_step(void) {
}
#endif

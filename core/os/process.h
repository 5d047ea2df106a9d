/* What the program needs of its process. The library uses none of it. */
#pragma once

#include <stddef.h>

/* Sets the process up, and returns its arguments in UTF-8, ending in NULL. It returns NULL if it cannot. */
char **mw_process_start(char **arguments);
/* Replaces the process by a new run of the same command line. It returns only if it cannot, as on Windows. */
void mw_process_restart(char **arguments);
/* From now on, other users cannot read the files that this process makes. On Windows that is up to their folder. */
void mw_process_keep_files_private(void);
/* Writes to standard output (1) or error (2), and waits for as long as that takes. An error loses the rest. */
void mw_process_write(int descriptor, const char *text, size_t size);

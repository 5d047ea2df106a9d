/* Helper threads. They take no signal: the host's, such as its watchdog's, are for the thread that runs the node. */
#ifndef MW_BASE_THREAD_H
#define MW_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* False if the system has no room for one. */
bool mw_thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

#endif

/* Helper threads. They block every signal, because the host's signals, such as its watchdog's, must reach the thread
 * that runs the node. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct mw_thread mw_thread;

/* Returns NULL if the system has no room for another thread. The caller must later join or detach it. */
mw_thread *mw_thread_start(void *(*run)(void *context), void *context);
/* Waits for the thread to end, and frees it. NULL is ignored. */
void mw_thread_join(mw_thread *thread);
/* Lets the thread run on, with nobody waiting for its end. */
void mw_thread_detach(mw_thread *thread);

/* Has a child process, in which no helper thread is left, call `forget` after a fork. */
void mw_thread_on_fork(void (*forget)(void));
void mw_sleep_ms(uint32_t ms);

/* A mutex with one condition variable. */
typedef struct mw_monitor mw_monitor;

/* Returns NULL if memory runs out. */
mw_monitor *mw_monitor_create(void);
/* NULL is ignored. */
void mw_monitor_destroy(mw_monitor *monitor);
void mw_monitor_lock(mw_monitor *monitor);
void mw_monitor_unlock(mw_monitor *monitor);
/* Unlocks it until another thread calls mw_monitor_notify. It may also return for no reason. */
void mw_monitor_wait(mw_monitor *monitor);
/* Likewise, but returns false if this time has passed first. */
bool mw_monitor_wait_ms(mw_monitor *monitor, uint32_t ms);
/* Wakes every thread that waits. */
void mw_monitor_notify(mw_monitor *monitor);

/* Helper threads. They block every signal, because the host's signals, such as its watchdog's, must reach the thread
 * that runs the node. */
#pragma once

typedef struct mw_thread mw_thread;

/* Returns NULL if the system has no room for another thread. The caller must later join or detach it. */
mw_thread *mw_thread_start(void *(*run)(void *context), void *context);
/* Waits for the thread to end, and frees it. NULL is ignored. */
void mw_thread_join(mw_thread *thread);
/* Lets the thread run on, with nobody waiting for its end. */
void mw_thread_detach(mw_thread *thread);

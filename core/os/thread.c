#include "os/thread.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#define STACK_BYTES ((size_t)256 * 1024)

struct mw_thread {
    pthread_t id;
};

mw_thread *mw_thread_start(void *(*run)(void *context), void *context) {
    mw_thread *thread = malloc(sizeof *thread);
    if (!thread) return NULL;
    pthread_attr_t attributes;
    sigset_t all, before;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* a new thread inherits the mask */
    int failure = pthread_create(&thread->id, &attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (!failure) return thread;
    free(thread);
    return NULL;
}

void mw_thread_join(mw_thread *thread) {
    if (thread) pthread_join(thread->id, NULL);
    free(thread);
}

void mw_thread_detach(mw_thread *thread) {
    pthread_detach(thread->id);
    free(thread);
}

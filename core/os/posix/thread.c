#include "os/thread.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "os/clock.h"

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

void mw_thread_on_fork(void (*forget)(void)) {
    pthread_atfork(NULL, NULL, forget);
}

static struct timespec from_ns(uint64_t ns) {
    return (struct timespec){(time_t)(ns / MW_NS_PER_S), (long)(ns % MW_NS_PER_S)};
}

void mw_sleep_ms(uint32_t ms) {
    struct timespec time = from_ns(ms * MW_NS_PER_MS);
    nanosleep(&time, NULL);
}

struct mw_monitor {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
};

mw_monitor *mw_monitor_create(void) {
    mw_monitor *monitor = malloc(sizeof *monitor);
    if (!monitor) return NULL;
    pthread_mutex_init(&monitor->mutex, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&monitor->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    return monitor;
}

void mw_monitor_destroy(mw_monitor *monitor) {
    if (!monitor) return;
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->mutex);
    free(monitor);
}

void mw_monitor_lock(mw_monitor *monitor) {
    pthread_mutex_lock(&monitor->mutex);
}

void mw_monitor_unlock(mw_monitor *monitor) {
    pthread_mutex_unlock(&monitor->mutex);
}

void mw_monitor_wait(mw_monitor *monitor) {
    pthread_cond_wait(&monitor->changed, &monitor->mutex);
}

bool mw_monitor_wait_ms(mw_monitor *monitor, uint32_t ms) {
    struct timespec deadline = from_ns(mw_monotonic_ns() + ms * MW_NS_PER_MS);
    return pthread_cond_timedwait(&monitor->changed, &monitor->mutex, &deadline) == 0;
}

void mw_monitor_notify(mw_monitor *monitor) {
    pthread_cond_broadcast(&monitor->changed);
}

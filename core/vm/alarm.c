#include "vm/alarm.h"

#ifndef __wasm__
#include <stdatomic.h>

#include "os/thread.h"

#define PERIOD_MS 2

/* The interpreter defines these two. */
extern atomic_int luai_alarm;
extern void (*luai_on_alarm)(lua_State *L);

typedef enum { STOPPED, STARTING, RUNNING } phase;

static _Atomic phase thread_phase;
static mw_monitor *monitor;
static void (*given_answer)(lua_State *L);

static void *ring(void *unused) {
    while (true) {
        mw_monitor_lock(monitor);
        luai_alarm = 1;
        thread_phase = RUNNING;
        mw_monitor_notify(monitor);
        while (luai_alarm) mw_monitor_wait(monitor);
        mw_monitor_unlock(monitor);
        mw_sleep_ms(PERIOD_MS);
    }
    return unused;
}

static void on_alarm(lua_State *L) {
    mw_monitor_lock(monitor);
    luai_alarm = 0;
    mw_monitor_notify(monitor);
    mw_monitor_unlock(monitor);
    given_answer(L);
}

/* The monitor is abandoned, since the thread may have held it. */
static void forget_thread(void) {
    luai_alarm = 0;
    thread_phase = STOPPED;
}

/* Returns once the thread is running, so that no script has a head start. */
static void start_thread(void) {
    monitor = mw_monitor_create();
    mw_thread *thread = monitor ? mw_thread_start(ring, NULL) : NULL;
    if (!thread) {
        mw_monitor_destroy(monitor);
        thread_phase = STOPPED;
        return;
    }
    mw_thread_detach(thread);
    mw_monitor_lock(monitor);
    while (thread_phase != RUNNING) mw_monitor_wait(monitor);
    mw_monitor_unlock(monitor);
}

bool mw_alarm_start(void (*answer)(lua_State *L)) {
    phase seen = thread_phase;
    if (seen != STOPPED || !atomic_compare_exchange_strong(&thread_phase, &seen, STARTING)) return seen == RUNNING;
    if (!given_answer) mw_thread_on_fork(forget_thread);
    given_answer = answer;
    luai_on_alarm = on_alarm;
    start_thread();
    return thread_phase == RUNNING;
}
#else
bool mw_alarm_start(void (*answer)(lua_State *L)) {
    (void)answer;
    return false;
}
#endif

/* The timer that stops a script which is over its budget. It counts the process's CPU time, so it never wakes an idle
 * server. Its signal handler does no more than set a Lua hook. */
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "app/app.h"

#define PERIOD_US 2000

static mw_node *volatile watched;
static bool started;
static pthread_t scripts_thread;

/* Moonwire's own threads block the signal, but those that libuv starts do not. */
static void on_signal(int number) {
    (void)number;
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): safe in POSIX */
    if (!pthread_equal(pthread_self(), scripts_thread)) return;
    mw_node *node = watched;
    if (node) mw_interrupt(node); /* NOLINT(bugprone-signal-handler,cert-sig30-c): moonwire.h says that it is safe */
}

void mw_watchdog_start(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    struct itimerval timer = {{0, PERIOD_US}, {0, PERIOD_US}};
    scripts_thread = pthread_self();
    started = sigaction(SIGPROF, &action, NULL) == 0 && setitimer(ITIMER_PROF, &timer, NULL) == 0;
}

void mw_watchdog_watch(mw_node *node) {
    if (node && started) mw_use_watchdog(node);
    watched = node;
}

#include "os/thread.h"

#include <process.h>
#include <stdlib.h>
#include <windows.h>

#define STACK_BYTES (256 * 1024)

struct mw_thread {
    HANDLE handle;
};

typedef struct {
    void *(*run)(void *context);
    void *context;
} task;

static unsigned __stdcall run_task(void *given) {
    task own = *(task *)given;
    free(given);
    own.run(own.context);
    return 0;
}

/* A thread can outlive its node, so the library that holds its code is never unloaded. */
static void pin_library(void) {
    static const char in_this_module;
    HMODULE own;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, &in_this_module, &own);
}

mw_thread *mw_thread_start(void *(*run)(void *context), void *context) {
    mw_thread *thread = malloc(sizeof *thread);
    task *given = malloc(sizeof *given);
    if (thread && given) {
        *given = (task){run, context};
        pin_library();
        uintptr_t handle = _beginthreadex(NULL, STACK_BYTES, run_task, given, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
        thread->handle = (HANDLE)handle; /* NOLINT(performance-no-int-to-ptr): that is how it is returned */
        if (handle) return thread;
    }
    free(given);
    free(thread);
    return NULL;
}

void mw_thread_join(mw_thread *thread) {
    if (!thread) return;
    WaitForSingleObject(thread->handle, INFINITE);
    mw_thread_detach(thread);
}

void mw_thread_detach(mw_thread *thread) {
    CloseHandle(thread->handle);
    free(thread);
}

void mw_thread_on_fork(void (*forget)(void)) {
    (void)forget;
}

void mw_sleep_ms(uint32_t ms) {
    Sleep(ms);
}

struct mw_monitor {
    SRWLOCK lock;
    CONDITION_VARIABLE changed;
};

mw_monitor *mw_monitor_create(void) {
    mw_monitor *monitor = malloc(sizeof *monitor);
    if (monitor) *monitor = (mw_monitor){SRWLOCK_INIT, CONDITION_VARIABLE_INIT};
    return monitor;
}

void mw_monitor_destroy(mw_monitor *monitor) {
    free(monitor);
}

void mw_monitor_lock(mw_monitor *monitor) {
    AcquireSRWLockExclusive(&monitor->lock);
}

void mw_monitor_unlock(mw_monitor *monitor) {
    ReleaseSRWLockExclusive(&monitor->lock);
}

void mw_monitor_wait(mw_monitor *monitor) {
    mw_monitor_wait_ms(monitor, INFINITE);
}

bool mw_monitor_wait_ms(mw_monitor *monitor, uint32_t ms) {
    return SleepConditionVariableSRW(&monitor->changed, &monitor->lock, ms, 0);
}

void mw_monitor_notify(mw_monitor *monitor) {
    WakeAllConditionVariable(&monitor->changed);
}

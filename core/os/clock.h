/* The machine's clocks. They only measure work and enforce budgets. A node's own time is passed to it by its host,
 * so it runs just as well on a virtual clock. */
#pragma once

#include <stdint.h>

#define MW_NS_PER_MS 1000000ULL
#define MW_NS_PER_S 1000000000ULL

uint64_t mw_monotonic_ns(void);
/* The CPU time that the calling thread has used. Reading it costs a system call, and is safe in a signal handler. */
uint64_t mw_cpu_ns(void);

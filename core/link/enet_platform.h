/* The parts of ENet's platform layer that need no state. transport.c has the rest: sending, receiving and the time. */
#pragma once

#include <stddef.h>

/* Where ENet's memory comes from, for the whole process. It is malloc, unless the program sets another at its start. */
extern struct mw_enet_allocator {
    void *(*take)(size_t size);
    void (*give_back)(void *block);
} mw_enet_allocator;

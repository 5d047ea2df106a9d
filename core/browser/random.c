/* libsodium's random numbers, from the browser's crypto.getRandomValues, which is what getentropy calls there. */
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_AT_ONCE 256

void randombytes_buf(void *const buf, const size_t size) {
    for (size_t at = 0; at < size; at += MOST_AT_ONCE) {
        if (getentropy((uint8_t *)buf + at, size - at < MOST_AT_ONCE ? size - at : MOST_AT_ONCE) != 0) abort();
    }
}

uint32_t randombytes_random(void) {
    uint32_t number;
    randombytes_buf(&number, sizeof number);
    return number;
}

/* Only route_lag.c asks, so the bias of a remainder does no harm. */
uint32_t randombytes_uniform(const uint32_t upper_bound) {
    return upper_bound < 2 ? 0 : randombytes_random() % upper_bound;
}

void randombytes_stir(void) {
}

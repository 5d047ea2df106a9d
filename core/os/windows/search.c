/* Windows has no memmem. This is the two-way search of Crochemore and Perrin, which needs no memory. */
#include "os/search.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t start, period;
} suffix;

/* Finds the suffix that sorts last, by the order of bytes or by its reverse. */
static suffix last_suffix(const uint8_t *text, size_t size, bool is_reversed) {
    suffix best = {0, 1};
    for (size_t rival = 1, matched = 0; rival + matched < size;) {
        uint8_t own = text[best.start + matched], other = text[rival + matched];
        if (own == other) {
            if (++matched < best.period) continue;
            rival += best.period;
        } else if ((other < own) != is_reversed) {
            rival += matched + 1;
            best.period = rival - best.start;
        } else {
            best = (suffix){rival++, 1};
        }
        matched = 0;
    }
    return best;
}

/* `wanted` is cut in two. Its right part is compared first, and a mismatch there skips all that had matched. */
const void *mw_find_bytes(const void *data, size_t size, const void *wanted, size_t wanted_size) {
    const uint8_t *text = data, *word = wanted;
    if (!wanted_size) return data;
    suffix forward = last_suffix(word, wanted_size, false), backward = last_suffix(word, wanted_size, true);
    suffix right = forward.start > backward.start ? forward : backward;
    bool is_periodic = memcmp(word, word + right.period, right.start) == 0;
    size_t longer_part = right.start > wanted_size - right.start ? right.start : wanted_size - right.start;
    size_t known = 0; /* how much of the start is sure to match here */
    for (size_t at = 0; at + wanted_size <= size;) {
        size_t i = right.start > known ? right.start : known;
        while (i < wanted_size && word[i] == text[at + i]) i++;
        if (i < wanted_size) {
            at += i - right.start + 1;
            known = 0;
            continue;
        }
        if (known >= right.start || memcmp(word + known, text + at + known, right.start - known) == 0) return text + at;
        at += is_periodic ? right.period : longer_part + 1;
        known = is_periodic ? wanted_size - right.period : 0;
    }
    return NULL;
}

/* What a client and a server tell each other for prediction and rewind. docs/internals/prediction.md explains the
 * whole.
 *
 * A *stamp* goes with a client's message:
 *   uint   when it was sent, in milliseconds of the server's time as the client estimates it
 *   uint   how many milliseconds before that the world was drawn, times 2, plus 1 if it was drawn smoothed
 *   then for each entity that the client's run of the handler spawned: uint table, uint id
 *
 * A *progress report* goes with the server's state:
 *   uint   the number of the last predicted input that has arrived
 *   uint   the number of the last that has run, whose effects are in that state
 *   uint   for how many ticks inputs have lately been waiting without need, times 2, plus 1 if the rules are changing
 *   uint   the first of the MW_RESERVED_IDS entity ids that the client may give to provisional entities
 *   then for each entity that those inputs steer (sync/steering.h): uint id, a whole sample
 */
#pragma once

#include "wire/bytes.h"

#define MW_RESERVED_IDS 256

typedef struct {
    uint64_t sent_ms;
    uint32_t drawn_ago_ms;
    bool is_smoothed;
    mw_bytes spawns; /* the pairs of table and id */
} mw_stamp;

static inline double mw_stamp_drawn_s(mw_stamp stamp) {
    return ((double)stamp.sent_ms - stamp.drawn_ago_ms) / 1e3;
}

typedef struct {
    uint32_t table;
    uint64_t id;
} mw_stamp_spawn;

void mw_stamp_write(mw_buf *out, mw_stamp stamp);
/* Appends one to the stamp that ends `out`. */
void mw_stamp_write_spawn(mw_buf *out, mw_stamp_spawn spawn);
mw_stamp_spawn mw_stamp_read_spawn(mw_reader *reader);
/* Reads a stamp, which takes all of `bytes`. False if it is malformed. */
bool mw_stamp_read(mw_bytes bytes, mw_stamp *stamp);
/* Returns the id of the first of a stamp's spawns in this table that has no bit in `*taken`, and sets that bit. Returns
 * 0 if there is none. Both sides choose ids in this way, so the nth entity of a type gets the same id on both. */
uint64_t mw_stamp_take_id(mw_bytes spawns, uint32_t table, uint32_t *taken);

typedef struct {
    uint64_t received, ran;
    uint32_t spare_ticks;
    bool are_rules_changing; /* the server runs a version of the handler that the client is still fetching */
    uint64_t first_reserved_id;
} mw_progress;

/* These leave out the samples. */
void mw_progress_write(mw_buf *out, mw_progress progress);
mw_progress mw_progress_read(mw_reader *reader);

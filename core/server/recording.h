/* Records what players send, for rehearsals (docs/internals/rehearsal.md). The trusted VM adds notes of its own, such
 * as joins, and takes the bytes away several times a second.
 *
 * A recording is a run of entries, each of which starts with a uint:
 *
 *   MW_ENTRY_TICK           uint ticks: the entries that follow came after that many ticks had run
 *   MW_ENTRY_NOTE           blob
 *   MW_ENTRY_SPAWN          uint table, uint id, blob key: an entity that has been spawned by then
 *   MW_ENTRY_MESSAGE + id   uint player, blob fields; and unless it is an input, blob stamp
 *
 * A hold's fields end in the byte that says whether it is pressed. The bytes never leave the program that made them,
 * so they have no version. */
#pragma once

#include "wire/catalog.h"
#include "world/world.h"

enum { MW_ENTRY_TICK, MW_ENTRY_NOTE, MW_ENTRY_SPAWN, MW_ENTRY_MESSAGE };

/* A zeroed one is off. */
typedef struct {
    mw_buf entries;
    size_t room;            /* in bytes. No entry is begun once `entries` has this many, so 0 is off */
    uint64_t ticks;         /* of the last MW_ENTRY_TICK */
    size_t recorded_spawns; /* how many of those since the last reap have their entry; zero it at a reap */
} mw_recording;

/* Begins an entry, or returns false if there is no room. */
static inline bool mw_recording_begin(mw_recording *self, uint64_t ticks, uint64_t kind) {
    if (self->entries.size >= self->room) return false;
    if (ticks != self->ticks) {
        mw_write_uint(&self->entries, MW_ENTRY_TICK);
        mw_write_uint(&self->entries, self->ticks = ticks);
    }
    mw_write_uint(&self->entries, kind);
    return true;
}

static inline void mw_record_message(mw_recording *self, uint64_t ticks, uint32_t player, const mw_message *message,
                                     mw_bytes fields, mw_bytes stamp) {
    if (!mw_recording_begin(self, ticks, MW_ENTRY_MESSAGE + (uint64_t)message->id)) return;
    mw_write_uint(&self->entries, player);
    mw_write_blob(&self->entries, fields);
    if (message->kind != MW_INPUT) mw_write_blob(&self->entries, stamp);
}

/* Records the entities that have been spawned since the last reap, and have no entry yet. */
void mw_record_spawns(mw_recording *self, uint64_t ticks, const mw_world *world);

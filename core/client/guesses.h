/* What a client's predictions have changed in its world, so that it can be taken back.
 *
 * Predictions are committed like any other change, which is why listeners, indexes and games need not know of them. The
 * journal forgets at a commit, so the server's values are kept here. */
#pragma once

#include "world/journal.h"

typedef struct {
    mw_undo_kind kind; /* MW_UNDO_WRITE, MW_UNDO_SPAWN or MW_UNDO_DESPAWN */
    uint64_t id;
    const mw_field *field; /* as the layout was then; a reload may have changed it since */
    mw_cell value;         /* the server's; once it is taken back, the one that was guessed, or all of a spawn's */
} mw_guess;

typedef MW_VEC(mw_guess) mw_guesses;

/* Each of these three returns false if memory runs out. */

/* Adds what the journal holds from `mark` on. */
bool mw_guesses_record(mw_guesses *guesses, mw_world *world, size_t mark);
/* Returns the world to the server's state, through the journal. */
bool mw_guesses_take_back(mw_guesses *guesses, mw_world *world);
/* Gives stream fields their guessed values again, after they were taken back. */
bool mw_guesses_reinstate_streams(const mw_guesses *taken_back, mw_world *world);

/* The first that the world now differs from, or NULL. The entities that have teleported are left out. */
const mw_guess *mw_guesses_find_wrong(const mw_guesses *taken_back, const mw_world *world, const mw_ids *teleported);
void mw_guesses_clear(mw_guesses *guesses);

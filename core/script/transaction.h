/* A transaction is a mark in the world's undo journal, a mark in the queue of effects and, once it writes to the
 * database, a savepoint. Transactions nest, across VMs too, and only the outermost commit is final. */
#pragma once

#include "script/effects.h"
#include "store/db.h"
#include "world/journal.h"

typedef struct {
    size_t journal, effects, db_writes;
} mw_mark;

/* Zero it, then set `world`, `db`, `on_change` and what mw_effects needs. */
typedef struct {
    mw_world *world;
    mw_db *db;
    mw_effects effects;
    mw_change_fn *on_change; /* hears what each outermost commit changed, with the context of `effects` */

    mw_mark marks[2 * MW_MAX_CALL_DEPTH];
    int depth;        /* how many are open */
    size_t db_writes; /* made so far, in any of them */
    bool read_only;   /* a view or a rewind is running */

    /* While this is set, it is called before each outermost commit, and can read the journal. */
    void (*before_commit)(mw_world *world, void *context);
    void *before_commit_context;
} mw_transactions;

/* False if they nest too deeply. */
bool mw_transaction_begin(mw_transactions *self);
/* Ends the innermost one. */
void mw_transaction_commit(mw_transactions *self);
/* Undoes the innermost ones, until only `depth` are open. */
void mw_transaction_abort_to(mw_transactions *self, int depth);
/* Whether the innermost one has changed or sent anything. */
bool mw_transaction_has_changes(const mw_transactions *self);

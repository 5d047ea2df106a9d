#include "script/transaction.h"

static mw_mark mark_now(const mw_transactions *self) {
    return (mw_mark){mw_journal_mark(self->world), self->effects.queue.count, self->db_writes};
}

bool mw_transaction_begin(mw_transactions *self) {
    if (self->depth == sizeof self->marks / sizeof *self->marks) return false;
    self->marks[self->depth++] = mark_now(self);
    return true;
}

void mw_transaction_commit(mw_transactions *self) {
    mw_db_finish(self->db, --self->depth, true);
    if (self->depth || !self->world->journal.count) return;
    if (self->before_commit) self->before_commit(self->world, self->before_commit_context);
    mw_journal_commit(self->world, self->on_change, self->effects.context);
}

void mw_transaction_abort_to(mw_transactions *self, int depth) {
    while (self->depth > depth) {
        mw_mark mark = self->marks[--self->depth];
        mw_db_finish(self->db, self->depth, false);
        mw_journal_undo(self->world, mark.journal);
        mw_effects_undo(&self->effects, mark.effects);
    }
}

bool mw_transaction_has_changes(const mw_transactions *self) {
    mw_mark then = self->marks[self->depth - 1], now = mark_now(self);
    return now.journal > then.journal || now.effects > then.effects || now.db_writes > then.db_writes;
}

/* What a transaction does besides changing the world: sending messages, starting timers and calling listeners.
 *
 * Effects wait in one queue, and are performed after the outermost commit. That is called settling. So a listener never
 * runs inside the code that caused it, and undoing a transaction only has to cut the queue short. The effects of a
 * listener join the end of the same queue. */
#pragma once

#include "base/vec.h"
#include "wire/catalog.h"

/* Names one generation of one mod. Unlike a pointer, it is safe to hold after that generation is gone. */
typedef struct {
    uint32_t slot, generation;
} mw_instance_id;

typedef struct mw_effect mw_effect;
typedef void mw_effect_fn(void *context, const mw_effect *effect);

/* Any of the functions may be NULL. */
typedef struct {
    mw_effect_fn *perform; /* after the commit */
    mw_effect_fn *undo;    /* instead, if the transaction is undone */
    mw_effect_fn *release; /* afterwards, either way */
    bool runs_last;        /* it waits until no effect of another kind is left */
    bool is_cue;           /* it only shows the player something, as a toast does, so a prediction may have it */
} mw_effect_kind;

/* Where an effect came from. Code that runs because of an effect passes its cause on to the effects that it adds. */
typedef struct {
    uint32_t actor;  /* the player whose action led to it, or 0 */
    uint32_t depth;  /* how many effects in a row led to it */
    uint32_t parent; /* if there were any, the index in the queue of the last */
} mw_cause;

struct mw_effect {
    const mw_effect_kind *kind;
    mw_cause cause;
    mw_instance_id source; /* the VM that added it */
    uint64_t trigger;      /* identifies the listeners that it runs, so that a loop can be recognised; 0 for none */

    /* Each kind gives these its own meaning. */
    mw_message *message;
    int64_t subject;
    uint32_t field;
    mw_cell data;
};

/* Zero it, then set `context` and `on_loop`. */
typedef struct {
    MW_VEC(mw_effect) queue;
    mw_cause cause; /* for those that are added now */
    bool settling;
    void *context;         /* passed to every mw_effect_fn */
    mw_effect_fn *on_loop; /* hears of the first effect of a settling that is dropped to end a loop */
} mw_effects;

/* Copies `data` into the effect. False means out of memory. */
bool mw_effects_add(mw_effects *effects, mw_effect effect, mw_bytes data);
/* Undoes all but the first `count`, newest first. */
void mw_effects_undo(mw_effects *effects, size_t count);
/* Performs them all, unless it is doing so already. Listeners that keep setting each other off get `loop_budget_ns`. */
void mw_effects_settle(mw_effects *effects, uint64_t loop_budget_ns);
void mw_effects_free(mw_effects *effects);

#include "script/effects.h"

#include <stdlib.h>

#include "base/limits.h"

/* A listener may cause its own event once, as one does that corrects the value which it was told of. */
#define FREE_REPEATS 1

bool mw_effects_add(mw_effects *effects, mw_effect effect, mw_bytes data) {
    effect.cause = effects->cause;
    if (!MW_RESERVE(effects->queue, effects->queue.count + 1) || !mw_cell_init(&effect.data, data)) return false;
    effects->queue.items[effects->queue.count++] = effect;
    return true;
}

static void release(const mw_effects *effects, mw_effect *effect) {
    if (effect->kind->release) effect->kind->release(effects->context, effect);
    mw_cell_free(&effect->data);
}

void mw_effects_undo(mw_effects *effects, size_t count) {
    while (effects->queue.count > count) {
        mw_effect effect = effects->queue.items[--effects->queue.count];
        if (effect.kind->undo) effect.kind->undo(effects->context, &effect);
        release(effects, &effect);
    }
}

void mw_effects_free(mw_effects *effects) {
    for (size_t i = 0; i < effects->queue.count; i++) mw_cell_free(&effects->queue.items[i].data);
    free(effects->queue.items);
}

/* What listeners that keep setting each other off have cost, in one settling. */
typedef struct {
    uint64_t budget_ns, started_ns;
    size_t calls;
    bool reported;
} loop_cost;

/* Whether the listeners that the effect runs are already among those that led to it. */
static bool is_looping(const mw_effects *effects, const mw_effect *effect) {
    int repeats = 0;
    for (const mw_effect *ancestor = effect; ancestor->cause.depth;) {
        ancestor = &effects->queue.items[ancestor->cause.parent];
        repeats += ancestor->trigger == effect->trigger;
    }
    return repeats > FREE_REPEATS;
}

/* Only loops are limited. Work that is merely large, such as a listener for each restored entity, is all done. */
static bool may_perform(const mw_effects *effects, const mw_effect *effect, loop_cost *loops) {
    if (!effect->trigger) return true;
    if (effect->cause.depth >= MW_MAX_CHAIN_DEPTH) return false;
    if (!is_looping(effects, effect)) return true;
    if (++loops->calls > MW_MAX_CHAIN_CALLS) return false;
    if (loops->calls == 1) loops->started_ns = mw_cpu_ns();
    else if (mw_cpu_ns() - loops->started_ns > loops->budget_ns) loops->calls = MW_MAX_CHAIN_CALLS;
    return true;
}

static void settle_one(mw_effects *effects, size_t index, loop_cost *loops) {
    mw_effect effect = effects->queue.items[index]; /* a copy, because performing it may move the queue */
    effects->cause = (mw_cause){effect.cause.actor, effect.cause.depth + 1, (uint32_t)index};
    if (may_perform(effects, &effect, loops)) {
        if (effect.kind->perform) effect.kind->perform(effects->context, &effect);
    } else if (!loops->reported) {
        loops->reported = true;
        effects->on_loop(effects->context, &effect);
    }
    release(effects, &effect);
}

/* An effect that runs last waits for every other, including those that an earlier last one added. So there are two
 * cursors: `next` drains the ordinary effects before each step of `next_last`. */
void mw_effects_settle(mw_effects *effects, uint64_t loop_budget_ns) {
    if (effects->settling || !effects->queue.count) return;
    effects->settling = true;
    mw_cause cause = effects->cause;
    loop_cost loops = {loop_budget_ns};
    for (size_t next = 0, next_last = 0; next_last < effects->queue.count; next_last++) {
        for (; next < effects->queue.count; next++) {
            if (!effects->queue.items[next].kind->runs_last) settle_one(effects, next, &loops);
        }
        if (effects->queue.items[next_last].kind->runs_last) settle_one(effects, next_last, &loops);
    }
    effects->queue.count = 0;
    effects->cause = cause;
    effects->settling = false;
}

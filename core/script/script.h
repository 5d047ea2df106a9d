/* A node's VMs, and the ways to run code in them.
 *
 * Slot 0 holds the trusted VM, which runs lua/moonwire/node. Each other slot holds one generation of one mod, which
 * runs lua/moonwire/sandbox. Only that Lua can reach the `moonwire.sys` modules: a mod's own code runs in an
 * environment that the sandbox builds. */
#pragma once

#include "script/side.h"
#include "script/state.h"
#include "script/transaction.h"
#include "vm/vm.h"
#include "wire/prediction.h"
#include "world/rewind.h"

#define MW_TRUSTED 0 /* the slot of the trusted VM */
#define MW_NO_BYTES ((mw_bytes){0})

typedef struct mw_script mw_script;

/* What the calls of one callback have cost, for `ctl profile`. */
typedef struct {
    uint64_t calls, time_ns, worst_ns, allocated_bytes;
    uint64_t self_ns; /* `time_ns`, less that of the callbacks that ran inside this one */
    int line;         /* where its function starts */
} mw_cost;

/* A call that is being measured: the clock and the counters as they were when it began. */
typedef struct {
    mw_cost *cost;
    uint64_t started_ns, measured_ns, allocated_bytes;
} mw_measurement;

/* What a server calls for one of a mod's messages. */
typedef struct {
    int function, error_handler; /* references in the VM's registry */
    mw_cost *cost;               /* NULL while the mod has set no handler */
} mw_handler;

typedef struct {
    uint32_t player; /* whose bucket it is, since the next player may get the same slot */
    mw_bucket bucket;
} mw_send_rate;

/* A VM in a slot, with what the node keeps for it. */
typedef struct {
    mw_vm vm; /* first, so that a lua_State leads to both */
    mw_script *script;
    mw_instance_id id;
    MW_VEC(mw_send_rate) send_rates; /* by the player's slot; 0 is for broadcasts */
    MW_VEC(mw_handler) handlers;     /* by message id */
    bool observes[MW_MAX_TABLES];    /* whether it listens for that table's changes */
    bool rewinds;                    /* it needs the server to keep history */
} mw_instance;

/* The game that embeds the node. `call` runs one of its functions on plain values, and puts the result in `out`, or
 * after false the function's complaint. */
typedef struct {
    bool (*call)(void *context, size_t number, mw_bytes arguments, mw_buf *out);
    void *context;
} mw_embedder;

/* The predicted message whose handler a client is running. Zeroed while there is none. */
typedef struct {
    uint64_t serial;
    bool is_rerun;
    mw_stamp stamp;
} mw_running_prediction;

/* Spawns the entities of a predicted message's handler, so that both sides give them the same ids. It may raise, and
 * returns NULL if memory runs out. */
typedef struct {
    mw_entity *(*spawn)(lua_State *L, void *context, mw_table *table, mw_bytes key);
    void *context;
} mw_spawner;

struct mw_script {
    mw_state *state;
    mw_side *sides[MW_SIDE_COUNT]; /* the server's is NULL in the client-only library */
    mw_embedder embedder;
    mw_runtime runtime;
    mw_transactions transactions;
    mw_instance *instances[MW_MAX_MODS];
    mw_instance *parked[MW_MAX_MODS];  /* a mod's old generation, while its reload may still fail */
    mw_instance *spares[MW_MAX_MODS];  /* a VM that is made ahead of a mod's reload, to shorten its pause */
    mw_instance *retired[MW_MAX_MODS]; /* likewise, one that is closed after it */
    uint32_t generations;
    mw_running_prediction prediction;
    mw_spawner spawner;     /* zeroed, except while such a handler runs */
    mw_rewind rewind;       /* how fields are being read */
    uint32_t rewinders;     /* how many instances have `rewinds` */
    bool reporting;         /* an error is being logged, so another must not be */
    bool changes_lost;      /* there was no memory to queue a call of an entity's listeners */
    uint64_t last_spawn_id; /* the entity whose `spawn` listeners were queued last */
    uint64_t inert_runs;    /* the `trusted_runs` that changed nothing in the game */
    uint64_t trusted_runs;  /* how often the trusted VM has been called */
    uint64_t measured_ns;   /* the sum of every callback's `self_ns` */
    mw_measurement
        inline_call; /* of the running callback's call to mw_cost_call; its `cost` is NULL if there is none */
    mw_buf scratch;  /* for encoding; it holds nothing across a call into Lua */
};

static inline mw_instance *mw_instance_of(lua_State *L) {
    return (mw_instance *)mw_vm_of(L);
}

static inline mw_script *mw_script_of(lua_State *L) {
    return mw_instance_of(L)->script;
}

static inline mw_state *mw_state_of(lua_State *L) {
    return mw_script_of(L)->state;
}

static inline bool mw_is_predicting(lua_State *L) {
    return mw_script_of(L)->prediction.serial != 0;
}

/* The side that the node has become. */
static inline mw_side *mw_script_side(const mw_script *script) {
    return script->sides[script->state->hub.is_server ? MW_SERVER : MW_CLIENT];
}

/* Returns that generation if it is still the one in its slot, and otherwise NULL. */
mw_instance *mw_script_find(const mw_script *script, mw_instance_id id);

/* Runs `body` in a VM, and undoes any transaction that it leaves open. After a failure `error` holds the message; if
 * `error` is NULL, the message is logged. */
mw_error_code mw_script_run(mw_instance *instance, mw_vm_body *body, void *context, mw_buf *error);
/* Calls `entry(number, first, second)` in the trusted VM. An error there is logged. */
mw_error_code mw_script_notify(mw_script *script, const char *entry, int64_t number, mw_bytes first, mw_bytes second);
/* Performs the effects of committed transactions. It is due after each call into a script, except while state is being
 * sent, and does nothing inside a transaction. */
void mw_script_settle(mw_script *script);
/* mw_script_notify, and then mw_script_settle. */
void mw_script_dispatch(mw_script *script, const char *entry, int64_t number, mw_bytes first, mw_bytes second);

/* The rest are for C functions that Lua calls. Each raises if what it requires is not so. */

/* Takes a handle. The entity may be despawned, and is NULL once it has been freed. */
mw_entity *mw_check_entity(lua_State *L, int index);
/* Takes an id, and returns NULL if that peer is gone. */
mw_peer *mw_check_peer(lua_State *L, int index);
mw_table *mw_check_table(lua_State *L, int index);
mw_message *mw_check_message(lua_State *L, int index);
uint32_t mw_check_slot(lua_State *L, int index);
/* Raises if a client is predicting, since the handler must not go on with a wrong value for this field. */
void mw_refuse_missing_field(lua_State *L, const mw_type *layout, uint32_t field);
/* Calls the function at `index`, with what is above it, while fields read as `rewind` says and nothing can be changed.
 * Returns how many results it has left on top. */
int mw_call_rewound(lua_State *L, int index, mw_rewind rewind);
/* A field's encoded value as this script reads it: from the past, during a rewind. It may lie in `script->scratch`. */
static inline mw_bytes mw_script_field(mw_script *script, const mw_entity *entity, uint32_t field) {
    if (!script->rewind.player) return mw_entity_field(entity, field);
    return mw_rewound_field(&script->state->world, &script->rewind, entity, field, &script->scratch);
}
/* Raises unless entities may be changed now: on a server, or by a prediction, and inside a transaction. */
void mw_require_authority(lua_State *L);
/* Requires an open transaction that may change things. */
void mw_require_transaction(lua_State *L);
/* Requires that too, and makes sure that mw_add_effect will not fail for an effect without data. */
void mw_reserve_effect(lua_State *L);
/* Adds an effect of this VM to the open transaction, copying `data`. While a client is predicting, an effect that would
 * do something is dropped, unless it is a cue and this is the first run. */
void mw_add_effect(lua_State *L, mw_effect effect, mw_bytes data);

/* The inside of script/: VMs, transactions, and the parts of `moonwire.sys`.
 *
 * `moonwire.sys` is the C library of a VM; lua/types/sys.lua describes each function. Only Moonwire's
 * own Lua can reach it: a mod's code runs in an environment that lua/moonwire/api builds. */
#ifndef MW_SCRIPT_VM_H
#define MW_SCRIPT_VM_H

#include <locale.h>

#include "base/reserve.h"
#include "base/slabs.h"
#include "script/budget.h"
#include "script/codec.h"
#include "world/journal.h"

#define MW_TRUSTED 0 /* the slot of the trusted VM */

/* Names one generation of one mod, and stays safe to hold after that is gone. */
typedef struct {
    uint32_t slot, generation;
} mw_vm_id;

typedef struct {
    int fn, explain; /* registry references: what is called, and the message handler for its errors */
    mw_cost *spent;  /* NULL while there is none to call */
} mw_handler;

typedef struct {
    mw_script *script;
    lua_State *L;
    mw_vm_id id;
    bool in_service, was_refused;
    mw_slabs slabs;
    size_t memory_bytes;
    size_t allowance_bytes;      /* on top of its limit, for what Moonwire keeps there on the mod's behalf */
    uint64_t allocated_bytes;    /* in all */
    uint64_t collected_at;       /* that count, when the collector last had its due */
    bool collects_between;       /* callbacks, and not during them */
    MW_VEC(mw_bucket) sends;     /* by player id; 0 is for broadcasts */
    MW_VEC(mw_handler) handlers; /* by message id */
    int axes[3];                 /* registry references to the names of a vector's parts */
    bool observes[MW_MAX_TABLES];
} mw_vm;

/* What a transaction does to anything but the world. Most kinds wait for the commit, so undoing them is forgetting. */
typedef struct {
    enum {
        MW_EFFECT_SEND,
        MW_EFFECT_REQUEST,
        MW_EFFECT_NOTICE,    /* tells an entity's listeners of a change */
        MW_EFFECT_CALL,      /* calls a Lua function */
        MW_EFFECT_LAST_CALL, /* likewise, once no effect of another kind is waiting */
        MW_EFFECT_UNDO,      /* the reverse: puts a Lua table's old value back if the transaction is undone */
    } kind;
    uint32_t depth;   /* how many effects in a row led to this one */
    uint32_t origin;  /* with a depth: the index of the last of those */
    uint32_t actor;   /* the player whose action led to it, or 0 */
    uint64_t trigger; /* stands for the listeners that it runs, so that a loop can be recognised; 0 if it runs none */
    mw_vm_id vm;      /* who asked */
    const mw_message *message;
    mw_change change;
    uint32_t field;
    int64_t subject; /* the player (0 for all), the asker's token, a registry reference, or the entity */
    mw_cell data;    /* the message's fields, or the old value */
} mw_effect;

/* A request that the server has not answered yet. */
typedef struct {
    const mw_message *message;
    mw_vm_id vm;
    int64_t token;
} mw_pending;

struct mw_script {
    mw_state *state;
    mw_vm *vms[MW_MAX_MODS];
    mw_vm *parked[MW_MAX_MODS]; /* the old generation, while a reload is undecided */
    mw_budget budget;
    mw_reserve reserve;
    uint32_t generations;
    int call_depth;
    locale_t c_locale, host_locale; /* scripts run in the first, or the host's would change how they write numbers */
    bool reporting;
    mw_error_code failure; /* of the last mw_vm_run */

    struct {
        size_t journal, effects, store_writes;
    } marks[2 * MW_MAX_CALL_DEPTH];
    int open_marks;
    bool read_only;
    size_t store_writes;
    MW_VEC(mw_effect) effects;
    uint32_t effect_depth, effect_origin; /* for those that are added now */
    bool settling, notices_lost;

    MW_VEC(mw_pending) pending;
    size_t answered;   /* how many of `pending` are done */
    size_t unanswered; /* those that are not, and those still among the effects */

    const mw_peer *asker; /* whose request is being handled */
    uint32_t actor;       /* the player whose action the running code follows from, or 0 */
    mw_buf scratch;       /* for encoding; holds nothing across a call into Lua */
    mw_buf reply;         /* of the request being handled */
};

static inline mw_vm *mw_vm_of(lua_State *L) {
    return *(mw_vm **)lua_getextraspace(L);
}

static inline mw_state *mw_state_of(lua_State *L) {
    return mw_vm_of(L)->script->state;
}

static inline size_t mw_vm_memory_limit(const mw_vm *vm) {
    return vm->script->budget.memory_bytes + vm->allowance_bytes;
}

/* memory.c: a lua_Alloc, whose context is the VM. */
void *mw_vm_allocate(void *context, void *block, size_t old_size, size_t size);

/* vm.c */

/* Starts a VM on the module that returns its entries. After NULL, `error` holds the reason. */
mw_vm *mw_vm_open(mw_script *script, uint32_t slot, const char *module, mw_buf *error);
void mw_vm_close(mw_vm *vm);
/* That generation, if it is still the current one. */
mw_vm *mw_vm_find(const mw_script *script, mw_vm_id id);
/* [-0, +1] */
void mw_vm_push_entry(lua_State *L, const char *name);

/* The only way into a VM. Runs `body` protected, and aborts transactions that it leaves open.
 * After false, `error` holds the error's text; without one, that is logged. The actor is as it was before. */
typedef void mw_vm_body(lua_State *L, void *context);
bool mw_vm_run(mw_vm *vm, mw_vm_body *body, void *context, mw_buf *error);
/* mw_script_call for any VM. `args` may lie in `out`. */
bool mw_vm_call(mw_vm *vm, const char *entry, mw_bytes args, mw_buf *out);

/* An encoder on the emptied scratch buffer, for one field or message. */
mw_encoder mw_scratch_encoder(lua_State *L);
/* Pushes the value that `bytes` encodes. [-0, +1] */
void mw_push_typed(lua_State *L, const mw_type *type, mw_bytes bytes, bool freeze);
/* Pushes `; did you mean "x"?` for the nearest of a type's names, or an empty string. [-0, +1] */
const char *mw_push_hint(lua_State *L, const char *name, const mw_type *type);
/* These raise unless the argument is the id of one. */
mw_table *mw_check_table(lua_State *L, int index);
mw_message *mw_check_message(lua_State *L, int index);
uint32_t mw_check_slot(lua_State *L, int index);

/* transaction.c */

/* Raises if they nest too deeply. */
void mw_transaction_begin(lua_State *L);
void mw_transaction_finish(mw_script *script, bool keep);
void mw_transaction_abort(mw_script *script);
/* The index of the first of mw.deny's values on the stack from `first` up, or 0. Returning one undoes a transaction. */
int mw_find_denial(lua_State *L, int first);
/* Raises unless a transaction is open and may change things. */
void mw_transaction_require(lua_State *L);

/* effects.c */

/* Adds an effect to the open transaction, copying `data`; raises if it cannot. */
void mw_effects_add(lua_State *L, mw_effect effect, mw_bytes data);
/* An mw_change_fn, whose context is the script. */
void mw_effects_add_notice(void *context, mw_change change, const mw_entity *entity, uint32_t field, mw_bytes old);
/* Takes back all but the first `count`, newest first. */
void mw_effects_undo(mw_script *script, size_t count);
void mw_effects_free(mw_script *script);

/* messages.c */

/* The result lies in the scratch buffer. A missing table stands for an empty one. */
mw_bytes mw_encode_fields(lua_State *L, const mw_message *message, bool is_reply, int index);
void mw_perform_send(mw_script *script, const mw_effect *effect);
void mw_perform_request(mw_script *script, const mw_effect *effect);
/* Sends, holds or drops one event for one peer, as its gate says. */
void mw_route_event(mw_script *script, mw_peer *peer, const mw_message *message, mw_bytes fields, bool unreliable);
void mw_count_bytes(mw_script *script, const mw_message *message, size_t size);
/* Counts a refusal, and logs it once for each peer, message and reason. */
void mw_report_refusal(mw_script *script, const mw_peer *peer, const mw_message *message, mw_bytes reason);

/* handlers.c */

/* Pushes the player, the fields, and `down` or nil. */
typedef void mw_handler_arguments(lua_State *L, void *context);
/* Runs the message's handler as a transaction. Returns 0 with the reply in `script->reply`, or 2 with a denial's reason
 * and text on top. Either way it leaves more on the stack. */
int mw_handler_run(lua_State *L, const mw_message *message, mw_handler_arguments *push_arguments, void *context);

/* typed.c */

void mw_typed_open(lua_State *L);

/* entities.c */

void mw_entities_open(lua_State *L);

/* Every VM has these, */
extern const luaL_Reg mw_sys_values[], mw_sys_transactions[], mw_sys_effects[], mw_sys_entities[], mw_sys_messages[],
    mw_sys_players[], mw_sys_replication[], mw_sys_budget[], mw_sys_handlers[], mw_sys_inheritance[];
/* and the trusted one these too. */
extern const luaL_Reg mw_sys_mods[], mw_sys_schema[], mw_sys_connection[], mw_sys_network[], mw_sys_files[],
    mw_sys_storage[];

#endif

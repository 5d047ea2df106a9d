/* The life of a VM, and every way into one. */
#include "script/vm.h"

#include <lualib.h>
#include <stdlib.h>

#include "script/crypto.h"
#include "script/embedded.h"
#include "script/unicode.h"

int luaopen_lpeg(lua_State *L);

static const char entries_key;

static int open_sys(lua_State *L) {
    static const luaL_Reg *const common[] = {mw_sys_values,
                                             mw_sys_transactions,
                                             mw_sys_effects,
                                             mw_sys_entities,
                                             mw_sys_messages,
                                             mw_sys_players,
                                             mw_sys_replication,
                                             mw_sys_budget,
                                             mw_sys_handlers,
                                             mw_sys_inheritance,
                                             NULL};
    static const luaL_Reg *const trusted[] = {mw_sys_mods,  mw_sys_schema,  mw_sys_connection,
                                              mw_sys_files, mw_sys_storage, NULL};
    lua_newtable(L);
    for (const luaL_Reg *const *part = common; *part; part++) luaL_setfuncs(L, *part, 0);
    for (const luaL_Reg *const *part = trusted; *part && mw_vm_of(L)->id.slot == MW_TRUSTED; part++) {
        luaL_setfuncs(L, *part, 0);
    }
    return 1;
}

static void open_libraries(lua_State *L, const luaL_Reg *libraries) {
    for (; libraries->name; libraries++, lua_pop(L, 1)) luaL_requiref(L, libraries->name, libraries->func, true);
}

/* Sorts the functions of `moonwire.sys` into one module for each subject. */
static void open_subjects(lua_State *L) {
    static const struct {
        const char *module, *name, *function;
    } rows[] = {
        {"moonwire.sys.vms", "call", "call"},
        {"moonwire.sys.vms", "open", "open_vm"},
        {"moonwire.sys.vms", "decide", "decide_vm"},
        {"moonwire.sys.vms", "close", "close_vm"},
        {"moonwire.sys.vms", "memory", "vm_memory"},
        {"moonwire.sys.vms", "offer_kept", "bequeath"},
        {"moonwire.sys.vms", "take_kept", "inherit"},
        {"moonwire.sys.budget", "try", "try"},
        {"moonwire.sys.budget", "uncharged", "uncharged"},
        {"moonwire.sys.budget", "metered", "metered"},
        {"moonwire.sys.budget", "handler", "handler"},
        {"moonwire.sys.budget", "switch", "switch"},
        {"moonwire.sys.budget", "costs", "costs"},
        {"moonwire.sys.budget", "used", "budgets_used"},
        {"moonwire.sys.budget", "set_allowance", "set_allowance"},
        {"moonwire.sys.budget", "set_limits", "set_budgets"},
        {"moonwire.sys.plain", "encode", "encode"},
        {"moonwire.sys.plain", "decode", "decode"},
        {"moonwire.sys.plain", "thaw", "thaw"},
        {"moonwire.sys.plain", "type", "type"},
        {"moonwire.sys.plain", "sentinel", "sentinel"},
        {"moonwire.sys.time", "now", "now"},
        {"moonwire.sys.time", "realtime", "realtime"},
        {"moonwire.sys.time", "backlog", "backlog"},
        {"moonwire.sys.time", "monotonic", "clock"},
        {"moonwire.sys.time", "server_time", "heard"},
        {"moonwire.sys.time", "set_tick", "set_tick"},
        {"moonwire.sys.time", "tick_times", "tick_times"},
        {"moonwire.sys.time", "set_pace", "set_pace"},
        {"moonwire.sys.time", "idle_until", "rest"},
        {"moonwire.sys.transaction", "begin", "begin"},
        {"moonwire.sys.transaction", "finish", "finish"},
        {"moonwire.sys.transaction", "defer", "defer"},
        {"moonwire.sys.transaction", "assign", "assign"},
        {"moonwire.sys.transaction", "actor", "actor"},
        {"moonwire.sys.transaction", "act_for", "act_for"},
        {"moonwire.sys.transaction", "settle", "settle"},
        {"moonwire.sys.transaction", "touched", "touched"},
        {"moonwire.sys.transaction", "run", "transact"},
        {"moonwire.sys.transaction", "set_denial", "set_denial"},
        {"moonwire.sys.transaction", "find_denial", "find_denial"},
        {"moonwire.sys.world", "spawn", "spawn"},
        {"moonwire.sys.world", "add", "add"},
        {"moonwire.sys.world", "get", "get"},
        {"moonwire.sys.world", "count", "count"},
        {"moonwire.sys.world", "all", "all"},
        {"moonwire.sys.world", "default", "default"},
        {"moonwire.sys.world", "field_type", "field_type"},
        {"moonwire.sys.world", "observe", "observe"},
        {"moonwire.sys.world", "entity", "entity"},
        {"moonwire.sys.world", "is_saved", "is_saved"},
        {"moonwire.sys.world", "fields", "fields"},
        {"moonwire.sys.world", "field_facts", "field_facts"},
        {"moonwire.sys.world", "row", "row"},
        {"moonwire.sys.world", "revive", "revive"},
        {"moonwire.sys.world", "put", "put"},
        {"moonwire.sys.world", "convert", "convert"},
        {"moonwire.sys.world", "resume", "resume"},
        {"moonwire.sys.catalog", "define_type", "define_type"},
        {"moonwire.sys.catalog", "define_table", "define_table"},
        {"moonwire.sys.catalog", "define_message", "define_message"},
        {"moonwire.sys.catalog", "offer", "offer"},
        {"moonwire.sys.catalog", "reshape", "reshape"},
        {"moonwire.sys.catalog", "bytes_sent", "bytes_sent"},
        {"moonwire.sys.rpc", "send", "send"},
        {"moonwire.sys.rpc", "request", "request"},
        {"moonwire.sys.rpc", "set_handler", "set_handler"},
        {"moonwire.sys.rpc", "run_handler", "run_handler"},
        {"moonwire.sys.rpc", "check_reply", "check_reply"},
        {"moonwire.sys.rpc", "conform", "conform"},
        {"moonwire.sys.rpc", "charge", "charge"},
        {"moonwire.sys.roster", "player", "player"},
        {"moonwire.sys.roster", "players", "players"},
        {"moonwire.sys.roster", "facts", "player_facts"},
        {"moonwire.sys.roster", "metatable", "player_metatable"},
        {"moonwire.sys.roster", "nobody", "nobody"},
        {"moonwire.sys.roster", "remember", "remember_player"},
        {"moonwire.sys.sync", "refresh", "refresh"},
        {"moonwire.sys.sync", "focus", "focus"},
        {"moonwire.sys.sync", "lift_focuses", "lift_focuses"},
        {"moonwire.sys.sync", "has_position", "has_position"},
        {"moonwire.sys.sync", "watchers", "watchers"},
        {"moonwire.sys.sync", "sampled", "sampled"},
        {"moonwire.sys.sync", "bind", "bind"},
        {"moonwire.sys.sync", "bound", "bound"},
        {"moonwire.sys.sync", "local_id", "local_id"},
        {"moonwire.sys.connection", "facts", "peer"},
        {"moonwire.sys.connection", "control", "control"},
        {"moonwire.sys.connection", "download", "download"},
        {"moonwire.sys.connection", "close", "close"},
        {"moonwire.sys.connection", "admit", "admit"},
        {"moonwire.sys.connection", "dismiss", "dismiss"},
        {"moonwire.sys.connection", "gate", "gate"},
        {"moonwire.sys.connection", "subscribe", "subscribe"},
        {"moonwire.sys.connection", "await_state", "await_state"},
        {"moonwire.sys.connection", "retract", "retract"},
        {"moonwire.sys.embedder", "call", "call_game"},
        {"moonwire.sys.embedder", "set_notices", "set_notices"},
        {"moonwire.sys.fs", "list", "list"},
        {"moonwire.sys.fs", "mkdir", "mkdir"},
        {"moonwire.sys.fs", "stat", "stat"},
        {"moonwire.sys.fs", "touch", "touch"},
        {"moonwire.sys.fs", "sync", "sync"},
        {"moonwire.sys.fs", "free_bytes", "free_bytes"},
        {"moonwire.sys.db", "open", "db_open"},
        {"moonwire.sys.db", "trust", "db_trust"},
        {"moonwire.sys.db", "read", "db_read"},
        {"moonwire.sys.db", "write", "db_write"},
        {"moonwire.sys.db", "flush", "db_flush"},
        {"moonwire.sys.db", "commit", "db_commit"},
        {"moonwire.sys.db", "roll_back", "db_roll_back"},
        {"moonwire.sys.db", "expects_wal", "db_expects_wal"},
        {"moonwire.crypto", "random", "random"},
        {"moonwire.crypto", "hash", "hash"},
    };
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_newtable(L);
    if (mw_vm_of(L)->id.slot == MW_TRUSTED) luaL_setfuncs(L, mw_sys_network, 0);
    lua_setfield(L, -2, "moonwire.sys.network");
    open_sys(L);
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++, lua_pop(L, 1)) {
        luaL_getsubtable(L, -2, rows[i].module);
        lua_getfield(L, -2, rows[i].function);
        lua_setfield(L, -2, rows[i].name);
    }
    lua_pop(L, 2);
}

static void boot(lua_State *L, void *module) {
    static const luaL_Reg common[] = {
        {LUA_GNAME, luaopen_base},       {LUA_LOADLIBNAME, luaopen_package}, {LUA_COLIBNAME, luaopen_coroutine},
        {LUA_TABLIBNAME, luaopen_table}, {LUA_STRLIBNAME, luaopen_string},   {LUA_MATHLIBNAME, luaopen_math},
        {LUA_UTF8LIBNAME, luaopen_utf8}, {LUA_DBLIBNAME, luaopen_debug},     {NULL, NULL},
    };
    static const luaL_Reg trusted[] = {{LUA_IOLIBNAME, luaopen_io},
                                       {LUA_OSLIBNAME, luaopen_os},
                                       {"lpeg", luaopen_lpeg},
                                       {"moonwire.crypto", luaopen_moonwire_crypto},
                                       {"moonwire.unicode", luaopen_moonwire_unicode},
                                       {NULL, NULL}};
    mw_handles_open(L);
    mw_typed_open(L);
    mw_entities_open(L);
    open_libraries(L, common);
    if (mw_vm_of(L)->id.slot == MW_TRUSTED) {
        open_libraries(L, trusted);
    } else {
        mw_open_patterns(L);
        mw_open_tables(L);
    }

    open_subjects(L);
    lua_getglobal(L, "package");
    lua_createtable(L, 1, 0);
    lua_pushcfunction(L, mw_embedded_search);
    lua_rawseti(L, -2, 1);
    lua_setfield(L, -2, "searchers");

    lua_getglobal(L, "require");
    lua_pushstring(L, *(const char **)module);
    lua_call(L, 1, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &entries_key);
}

mw_vm *mw_vm_open(mw_script *script, uint32_t slot, const char *module, mw_buf *error) {
    mw_vm *vm = calloc(1, sizeof *vm);
    if (vm) {
        vm->script = script;
        vm->id = (mw_vm_id){slot, ++script->generations};
        vm->L = lua_newstate(mw_vm_allocate, vm);
    }
    if (vm && vm->L) {
        *(mw_vm **)lua_getextraspace(vm->L) = vm;
        lua_gc(vm->L, LUA_GCSTOP); /* booting makes little garbage, and a reload waits for it */
        if (mw_vm_run(vm, boot, &module, error)) {
            lua_gc(vm->L, LUA_GCRESTART);
            lua_gc(vm->L, LUA_GCGEN, 0, 0); /* or each message's garbage would pay for walking a mod's whole world */
            return vm;
        }
    } else {
        mw_error_note(MW_ERROR_MEMORY);
        mw_write_raw(error, mw_bytes_of("not enough memory"));
    }
    mw_vm_close(vm);
    return NULL;
}

void mw_vm_close(mw_vm *vm) {
    if (!vm) return;
    if (vm->L) lua_close(vm->L);
    free(vm->sends.items);
    free(vm->handlers.items);
    mw_slabs_free(&vm->slabs);
    free(vm);
}

mw_vm *mw_vm_find(const mw_script *script, mw_vm_id id) {
    mw_vm *vm = script->vms[id.slot];
    return vm && vm->id.generation == id.generation ? vm : NULL;
}

void mw_vm_push_entry(lua_State *L, const char *name) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &entries_key);
    if (lua_getfield(L, -1, name) != LUA_TFUNCTION) mw_raise(L, "there is no call named \"%s\"", name);
    lua_replace(L, -2);
}

typedef struct {
    mw_vm_body *body;
    void *context;
} job;

static int run_job(lua_State *L) {
    const job *work = lua_touserdata(L, 1);
    lua_pop(L, 1);
    work->body(L, work->context);
    return 0;
}

static void hand_over(mw_vm *vm, mw_bytes text, mw_buf *error) {
    mw_script *script = vm->script;
    if (error) {
        mw_buf_clear(error);
        mw_write_raw(error, text);
    } else if (!script->reporting) {
        script->reporting = true;
        mw_script_notify(script, "fault", vm->id.slot, text, (mw_bytes){0});
        script->reporting = false;
    }
}

bool mw_vm_run(mw_vm *vm, mw_vm_body *body, void *context, mw_buf *error) {
    mw_script *script = vm->script;
    lua_State *L = vm->L;
    /* The trusted VM is let in past the limit, so that reaching it can be logged. */
    if ((script->call_depth >= MW_MAX_CALL_DEPTH && vm->id.slot != MW_TRUSTED) || !lua_checkstack(L, 2)) {
        hand_over(vm, mw_bytes_of("calls between mods nest too deeply"), error);
        script->failure = MW_ERROR_OTHER;
        return false;
    }
    script->state->rest_until_s = 0;
    int open_marks = script->open_marks;
    uint32_t actor = script->actor;
    job work = {body, context};
    lua_pushcfunction(L, run_job);
    lua_pushlightuserdata(L, &work);
    locale_t locale = uselocale(script->c_locale);
    if (locale != script->c_locale) script->host_locale = locale;
    script->call_depth++;
    lua_State *caller = mw_budget_switch(&script->budget, vm->id.slot == MW_TRUSTED ? NULL : L);
    mw_error_code failure = mw_pcall(L, 1, 0, 0);
    mw_budget_switch(&script->budget, caller);
    script->call_depth--;
    uselocale(locale);
    while (script->open_marks > open_marks) mw_transaction_abort(script);
    script->actor = actor;
    if (failure) {
        hand_over(vm, lua_type(L, -1) == LUA_TSTRING ? mw_check_bytes(L, -1) : mw_bytes_of("unknown error"), error);
        lua_pop(L, 1);
    }
    script->failure = failure; /* last, since logging an error is a run too */
    return !failure;
}

typedef struct {
    const char *entry;
    mw_bytes args;
    mw_buf *out;
} call;

static void run_call(lua_State *L, void *context) {
    const call *work = context;
    mw_vm_push_entry(L, work->entry);
    lua_call(L, mw_decode_stack(L, work->args), LUA_MULTRET);
    mw_buf_clear(work->out);
    mw_encode_stack(L, 1, "result", work->out);
}

bool mw_vm_call(mw_vm *vm, const char *entry, mw_bytes args, mw_buf *out) {
    return mw_vm_run(vm, run_call, &(call){entry, args, out}, out);
}

mw_encoder mw_scratch_encoder(lua_State *L) {
    mw_script *script = mw_vm_of(L)->script;
    mw_buf_clear(&script->scratch);
    return (mw_encoder){L, &script->scratch, MW_MAX_VALUE_BYTES, script->state};
}

void mw_push_typed(lua_State *L, const mw_type *type, mw_bytes bytes, bool freeze) {
    mw_decode_typed(&(mw_decoder){L, mw_reader_of(bytes), mw_state_of(L), freeze}, type);
}

const char *mw_push_hint(lua_State *L, const char *name, const mw_type *type) {
    luaL_checkstack(L, 8, NULL);
    mw_vm_push_entry(L, "hint");
    lua_pushstring(L, name);
    lua_newtable(L);
    for (uint32_t i = 0; i < type->field_count; i++) {
        lua_pushboolean(L, !type->fields[i].hidden && type->fields[i].name[0] != '$');
        lua_setfield(L, -2, type->fields[i].name);
    }
    lua_call(L, 2, 1);
    return lua_tostring(L, -1);
}

mw_table *mw_check_table(lua_State *L, int index) {
    mw_table *table = mw_world_table(&mw_state_of(L)->world, (uint64_t)luaL_checkinteger(L, index));
    if (!table) mw_raise(L, "no such entity type");
    return table;
}

mw_message *mw_check_message(lua_State *L, int index) {
    mw_message *message = mw_catalog_message(&mw_state_of(L)->catalog, (uint64_t)luaL_checkinteger(L, index));
    if (!message) mw_raise(L, "no such message");
    return message;
}

uint32_t mw_check_slot(lua_State *L, int index) {
    lua_Integer slot = luaL_checkinteger(L, index);
    if (slot < 0 || slot >= MW_MAX_MODS) mw_raise(L, "a node runs at most %d mods", MW_MAX_MODS - 1);
    return (uint32_t)slot;
}

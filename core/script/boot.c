#include "script/boot.h"

#include <stdlib.h>

#include "script/crypto.h"
#include "script/frozen.h"
#include "script/handle.h"
#include "script/libraries.h"
#include "script/listeners.h"
#include "script/unicode.h"
#include "script/vector.h"

int luaopen_lpeg(lua_State *L);

static const mw_library libraries[] = {
    {"moonwire.sys.budget", mw_sys_budget},
    {"moonwire.sys.budget", mw_sys_budget_limits, .trusted_only = true},
    {"moonwire.sys.catalog", mw_sys_catalog, .trusted_only = true},
    {"moonwire.sys.connection", mw_sys_connection, .trusted_only = true},
    {"moonwire.sys.db", mw_sys_db, .trusted_only = true},
    {"moonwire.sys.embedder", mw_sys_embedder, .trusted_only = true},
    {"moonwire.sys.fs", mw_sys_fs, .trusted_only = true},
    {"moonwire.sys.json", mw_sys_json},
    {"moonwire.sys.network", mw_sys_network, .trusted_only = true},
    {"moonwire.sys.pages", mw_sys_pages, .trusted_only = true},
    {"moonwire.sys.plain", mw_sys_plain},
    {"moonwire.sys.rooms", mw_sys_rooms},
    {"moonwire.sys.rooms", mw_sys_rooms_trusted, .trusted_only = true},
    {"moonwire.sys.roster", mw_sys_roster},
    {"moonwire.sys.rpc", mw_sys_messages},
    {"moonwire.sys.sync", mw_sys_bindings},
    {"moonwire.sys.time", mw_sys_time},
    {"moonwire.sys.time", mw_sys_tick, .trusted_only = true},
    {"moonwire.sys.transaction", mw_sys_transaction},
    {"moonwire.sys.vms", mw_sys_calls},
    {"moonwire.sys.vms", mw_sys_kept},
    {"moonwire.sys.vms", mw_sys_generations, .trusted_only = true},
    {"moonwire.sys.world", mw_sys_world},
    {"moonwire.sys.world", mw_sys_queries},
    {"moonwire.sys.world", mw_sys_migrate},
    {"moonwire.sys.world", mw_sys_rows, .trusted_only = true},
    {"moonwire.sys.zstd", mw_sys_zstd, .trusted_only = true},
    {NULL},
};

static void add_libraries(lua_State *L, const mw_library *library) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    for (; library->module; library++) {
        if (library->trusted_only && !mw_vm_of(L)->trusted) continue;
        luaL_getsubtable(L, -1, library->module);
        luaL_setfuncs(L, library->functions, 0);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static void boot(lua_State *L, void *context) {
    const mw_script *script = context;
    mw_vm_open_libraries(L);
    mw_frozen_open(L);
    mw_vectors_open(L);
    mw_handles_open(L);
    mw_handle_push_metatable(L, MW_TAG_ENTITY);
    luaL_setfuncs(L, mw_sys_entity_methods, 0);
    add_libraries(L, libraries);
    for (int side = 0; side < MW_SIDE_COUNT; side++) {
        if (script->sides[side]) add_libraries(L, script->sides[side]->libraries);
    }
    if (mw_vm_of(L)->trusted) {
        luaL_requiref(L, "lpeg", luaopen_lpeg, false);
        luaL_requiref(L, "moonwire.crypto", luaopen_moonwire_crypto, false);
        luaL_requiref(L, "moonwire.unicode", luaopen_moonwire_unicode, false);
    }
    mw_vm_start(L, mw_vm_of(L)->trusted ? "moonwire.node" : "moonwire.sandbox");
}

void mw_instance_close(mw_instance *instance) {
    if (!instance) return;
    instance->script->rewinders -= instance->rewinds;
    mw_vm_close(&instance->vm);
    free(instance->send_rates.items);
    free(instance->handlers.items);
    free(instance);
}

mw_instance *mw_instance_open(mw_script *script, uint32_t slot) {
    mw_instance *instance = calloc(1, sizeof *instance);
    if (instance) instance->script = script;
    if (instance && mw_vm_open(&instance->vm, &script->runtime, slot == MW_TRUSTED)) {
        instance->id = (mw_instance_id){slot, ++script->generations};
        if (!mw_script_run(instance, boot, script, &script->scratch)) return instance;
    } else {
        mw_error_set(MW_ERROR_MEMORY);
        mw_buf_clear(&script->scratch);
        mw_write_raw(&script->scratch, mw_bytes_of("not enough memory"));
    }
    mw_instance_close(instance);
    return NULL;
}

static void report_loop(void *script, const mw_effect *dropped) {
    mw_bytes text = mw_bytes_of("listeners keep setting each other off; the rest of the chain was dropped");
    mw_script_notify(script, "fault", dropped->source.slot, text, MW_NO_BYTES);
}

bool mw_script_open(mw_script *script) {
    script->transactions = (mw_transactions){
        .world = &script->state->world,
        .db = &script->state->db,
        .effects = {.context = script, .on_loop = report_loop},
        .on_change = mw_listeners_queue,
    };
    if (!mw_runtime_open(&script->runtime) || !mw_buf_grow(&script->scratch, MW_BUF_SMALL_BYTES)) return false;
    mw_instance *trusted = script->instances[MW_TRUSTED] = mw_instance_open(script, MW_TRUSTED);
    if (trusted) trusted->vm.in_service = true;
    return trusted != NULL;
}

void mw_script_close(mw_script *script) {
    mw_effects_free(&script->transactions.effects);
    for (size_t slot = 0; slot < MW_MAX_MODS; slot++) {
        mw_instance_close(script->instances[slot]);
        mw_instance_close(script->parked[slot]);
        mw_instance_close(script->spares[slot]);
        mw_instance_close(script->retired[slot]);
    }
    mw_runtime_close(&script->runtime);
    mw_buf_free(&script->scratch);
}

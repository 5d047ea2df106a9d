/* The functions of moonwire.h that read entities. A game calls them for every entity in every frame, so they read the
 * world directly. Lua runs only when a name is not found, to word the error. */
#include "api/entities.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/game.h"
#include "api/tree.h"
#include "client/state.h"
#include "wire/convert.h"

/* A layout is named "mod.Type", and a game may leave out the mod. */
static bool is_named(const mw_table *table, const char *name) {
    const char *full = table->layout->name;
    return strcmp(strchr(name, '.') ? full : strchr(full, '.') + 1, name) == 0;
}

mw_result mw_find_table(mw_node *node, const char *name, const mw_table **out) {
    if (!node) return MW_MALFORMED;
    const mw_world *world = &node->core->state.world;
    size_t matches = 0;
    for (uint32_t id = 1; name && id <= world->last_table; id++) {
        const mw_table *table = mw_world_table(world, id);
        if (!table || table->use != MW_ENTITIES || table->layout->hidden || !node->core->script.instances[table->mod])
            continue;
        if (!is_named(table, name)) continue;
        *out = table;
        matches++;
    }
    if (matches == 1) return MW_OK;
    uint64_t id;
    mw_result result = mw_game_call_for_number(node, "table_id", MW_READS, MW_ARGUMENTS(mw_new_string(name)), &id);
    *out = mw_world_table(world, id);
    return result;
}

/* A `despawn` listener can still read its entity, and so can a function of the game that the listener calls. */
static mw_result find_entity(mw_node *node, uint64_t id, const mw_entity **out) {
    if (!node) return MW_MALFORMED;
    const mw_entity *entity = *out = mw_map_get(&node->core->state.world.entities, id);
    if (entity && !entity->table->layout->hidden && (!entity->dead || node->in_game_function)) return MW_OK;
    mw_fail(node, MW_NOT_FOUND, "there is no entity #%" PRId64 " here", (int64_t)id);
    return MW_NOT_FOUND;
}

/* Hands over a value that was built here, unless memory ran out. */
static mw_result give(mw_node *node, mw_value *value, mw_value **out) {
    mw_result failure = value ? value->failure : MW_OK;
    if (out && !failure) *out = value;
    else mw_free(value);
    return failure ? mw_fail_plainly(node, failure) : MW_OK;
}

mw_result mw_entities(mw_node *node, const char *type, mw_value **list) {
    const mw_table *table;
    if (list) *list = NULL;
    mw_result result = mw_find_table(node, type, &table);
    if (result != MW_OK) return result;
    uint64_t *ids = calloc(table->count + 1, sizeof *ids);
    if (!ids) return mw_fail_plainly(node, MW_NO_MEMORY);
    mw_value *all = mw_new_table();
    for (size_t i = 0, count = mw_table_ids(table, ids); i < count; i++) mw_append(all, mw_new_entity(ids[i]));
    free(ids);
    return give(node, all, list);
}

/* As in Lua, a float with a whole value is the same key as that integer. */
static mw_result encode_key(mw_node *node, const mw_value *key, mw_buf *out) {
    static const char *const names[] = {"nil", "boolean", "number", "number", "string", "table", "entity", "player"};
    mw_value_type type = mw_type_of(key);
    if (type == MW_IS_STRING) mw_tree_encode(key, out);
    else if (type == MW_IS_INT || (type == MW_IS_FLOAT && (double)mw_to_int(key) == mw_to_float(key)))
        mw_value_write_int(out, mw_to_int(key));
    else return mw_fail(node, MW_FAILED, "a key is a string or an integer, not %s", names[type]);
    return out->failed ? mw_fail_plainly(node, MW_NO_MEMORY) : MW_OK;
}

mw_result mw_find(mw_node *node, const char *type, mw_value *key, uint64_t *entity) {
    const mw_table *table = NULL;
    mw_buf encoded = {0};
    mw_result result = key && key->failure ? mw_fail_plainly(node, key->failure) : mw_find_table(node, type, &table);
    if (result == MW_OK) result = encode_key(node, key, &encoded);
    const mw_entity *found =
        result == MW_OK ? mw_world_find_key(&node->core->state.world, table, mw_buf_bytes(&encoded)) : NULL;
    if (result == MW_OK && !mw_entity_exists(found)) {
        result = mw_type_of(key) == MW_IS_STRING
                     ? mw_fail(node, MW_NOT_FOUND, "no %s has the key \"%s\"", type, mw_to_string(key, NULL))
                     : mw_fail(node, MW_NOT_FOUND, "no %s has the key \"%" PRId64 "\"", type, mw_to_int(key));
    }
    if (entity) *entity = result == MW_OK ? found->id : 0;
    mw_buf_free(&encoded);
    mw_free(key);
    return result;
}

static bool is_known(const void *state, mw_ref ref) {
    return mw_ref_exists(state, ref);
}

/* A field that this side does not hold is nil, and so is a reference to what is not here. */
static mw_value *read_field(mw_node *node, const mw_entity *entity, uint32_t field) {
    const mw_type *layout = entity->table->layout;
    if (!mw_world_holds(&node->core->state.world, layout, field)) return NULL;
    mw_buf *plain = &node->core->script.scratch;
    mw_reader typed = mw_reader_of(mw_entity_field(entity, field));
    mw_buf_clear(plain);
    const mw_type *type = layout->fields[field].type;
    mw_convert_to_plain(type, &typed, type->is_room ? NULL : &(mw_ref_filter){is_known, &node->core->state}, plain);
    return plain->failed ? mw_tree_lost() : mw_tree_decode_one(mw_buf_bytes(plain));
}

static mw_value *read_all_fields(mw_node *node, const mw_entity *entity) {
    const mw_type *layout = entity->table->layout;
    mw_value *all = mw_new_table();
    for (uint32_t i = 0; i < layout->field_count && i < MW_MAX_FIELDS; i++) {
        if (mw_field_is_public(&layout->fields[i]))
            mw_tree_put(all, layout->fields[i].name, read_field(node, entity, i));
    }
    return all;
}

mw_result mw_read(mw_node *node, uint64_t id, const char *field, mw_value **value) {
    const mw_entity *entity;
    if (value) *value = NULL;
    mw_result result = find_entity(node, id, &entity);
    if (result != MW_OK) return result;
    if (!field) return give(node, read_all_fields(node, entity), value);
    int index = mw_type_find(entity->table->layout, mw_bytes_of(field));
    if (index >= 0) return give(node, read_field(node, entity, (uint32_t)index), value);
    if (strcmp(field, "id") == 0) return give(node, mw_new_int((int64_t)id), value);
    if (strcmp(field, "exists") == 0) return give(node, mw_new_bool(!entity->dead), value);
    if (strcmp(field, "key") == 0) return give(node, mw_tree_decode_one(mw_cell_bytes(&entity->key)), value);
    return mw_game_call(node, "no_such_field", MW_READS, MW_ARGUMENTS(mw_new_entity(id), mw_new_string(field)), NULL);
}

static mw_value *new_numbers(const mw_type *type, mw_numbers numbers) {
    static const char *const axes[] = {"x", "y", "z"};
    if (type->kind != MW_VECTOR) return mw_new_float(numbers.axes[0]);
    mw_value *vector = mw_new_table();
    for (uint32_t i = 0; i < type->size && i < 3; i++) mw_put(vector, axes[i], mw_new_float(numbers.axes[i]));
    return vector;
}

/* A server refuses the same fields as a client, so that one piece of drawing code behaves alike on both. */
mw_result mw_smooth(mw_node *node, uint64_t id, const char *field, mw_value **value) {
    const mw_entity *entity;
    if (value) *value = NULL;
    mw_result result = find_entity(node, id, &entity);
    if (result != MW_OK) return result;
    if (!field) return mw_fail(node, MW_FAILED, "the field's name is NULL");
    const mw_type *layout = entity->table->layout;
    int index = mw_type_find(layout, mw_bytes_of(field));
    if (index < 0 || !mw_type_axes(layout->fields[index].type)) {
        result = mw_read(node, id, field, NULL); /* which words the error for a name that is no field */
        if (result != MW_OK) return result;
        return mw_fail(node, MW_FAILED, "mw_smooth needs a number or a vector, and \"%s\" is neither", field);
    }
    mw_numbers drawn;
    if (!node->core->state.hub.is_server &&
        mw_smoothing_draw(&mw_client_of(&node->core->script)->smoothing, entity, (uint32_t)index, &drawn))
        return give(node, new_numbers(layout->fields[index].type, drawn), value);
    return give(node, read_field(node, entity, (uint32_t)index), value);
}

mw_result mw_bound(mw_node *node, const char *type, int64_t local_id, uint64_t *entity) {
    const mw_table *table;
    if (entity) *entity = 0;
    mw_result result = mw_find_table(node, type, &table);
    if (result != MW_OK) return result;
    if (local_id == INT64_MIN) return mw_fail(node, MW_FAILED, "a local id cannot be INT64_MIN");
    const mw_entity *found = mw_map_get(&table->locals, mw_local_key(local_id));
    if (!mw_entity_exists(found)) return mw_fail(node, MW_NOT_FOUND, "no %s is bound to %" PRId64, type, local_id);
    if (entity) *entity = found->id;
    return MW_OK;
}

mw_result mw_local_id(mw_node *node, uint64_t id, int64_t *local_id) {
    const mw_entity *entity;
    if (local_id) *local_id = 0;
    mw_result result = find_entity(node, id, &entity);
    if (result != MW_OK) return result;
    if (!entity->local_key)
        return mw_fail(node, MW_NOT_FOUND, "%s#%" PRIu64 " is not bound", entity->table->layout->name, id);
    if (local_id) *local_id = mw_local_id_of(entity);
    return MW_OK;
}

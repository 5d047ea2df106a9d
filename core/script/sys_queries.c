/* `moonwire.sys.world`: queries. sandbox/queries.lua has checked their arguments' types.
 *
 * A query takes its candidates from the shortest range of an index that one of its conditions gives, or else from the
 * whole table. It tests each against every condition, and keeps the first few in the order that was asked for. No mod's
 * code runs meanwhile, so the world cannot change. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "script/libraries.h"
#include "script/typed.h"
#include "sync/grid.h"
#include "vm/budget.h"
#include "world/rooms.h"
#include "world/track.h"

#define BY_ID (-1)
#define ANY_ROOM UINT64_MAX
#define ROWS_PER_BUDGET_STEP 256
#define FEW_IN_ROOM 64 /* `near` tests so many one by one, rather than keep an index of all rooms' positions */

/* A field, and the value that it must have. */
typedef struct {
    uint32_t field;
    mw_entry value;
} condition;

typedef struct {
    lua_State *L;
    mw_world *world;
    mw_table *table;
    condition conditions[MW_MAX_FIELDS];
    size_t condition_count;
    const char *unindexable; /* a field of the filter that the caller tests, or NULL */
    int order;               /* the field to sort by, or BY_ID */
    bool descending;
    size_t limit;

    mw_range candidates; /* with no `tree`, they are the whole table, and only `to` is set */
    size_t visited;
    luaL_Buffer results; /* of entries; it must stay on top of the stack */
    size_t result_count;
    bool is_cut; /* the first `limit` results are sorted, and no entry after the last of them is wanted */
} query;

static const mw_field *field_of(const query *self, uint32_t field) {
    return &self->table->layout->fields[field];
}

static bool is_indexed(const query *self, uint32_t field) {
    return field_of(self, field)->index || mw_type_is_ref(field_of(self, field)->type);
}

static const mw_tree *open_index(const query *self, uint32_t field) {
    const mw_tree *tree = NULL;
    if (!mw_index_open(self->world, self->table, field, &tree)) mw_raise_no_memory(self->L);
    return tree;
}

/* The table's id is at index 1. A query is large, so this sets only what is read before it is written. */
static void begin(query *self, lua_State *L) {
    self->L = L;
    self->world = &mw_state_of(L)->world;
    self->table = mw_check_table(L, 1);
    mw_world_reveal_table(self->world, self->table);
    self->condition_count = self->visited = self->result_count = 0;
    self->unindexable = NULL;
    self->order = BY_ID;
    self->descending = self->is_cut = false;
    self->limit = SIZE_MAX;
    self->candidates = (mw_range){.to = self->table->layout->hidden ? 0 : (uint32_t)self->table->count};
}

/* The entry for the value on top of the stack. sandbox/queries.lua has checked its kind. One that the type still cannot
 * hold gets a group that no entity is in. */
static mw_entry read_value(lua_State *L, const mw_type *type) {
    const mw_entry impossible = {.group = MW_GROUP_COUNT};
    const mw_handle *handle = mw_handle_test(L, -1);
    if (handle) return (mw_entry){.key = handle->id};
    if (lua_isboolean(L, -1)) return (mw_entry){.key = (uint64_t)lua_toboolean(L, -1)};
    if (lua_type(L, -1) == LUA_TSTRING) {
        mw_bytes text = mw_check_bytes(L, -1);
        if (type->kind != MW_ENUM) return text.size <= type->size ? mw_entry_of_text(text) : impossible;
        int name = mw_type_find(type, text);
        return name >= 0 ? (mw_entry){.key = (uint64_t)name} : impossible;
    }
    if (lua_type(L, -1) != LUA_TNUMBER) return (mw_entry){.group = MW_GROUP_NIL}; /* mw.none */
    int is_exact = 0;
    if (type->kind == MW_INT) {
        lua_Integer value = lua_tointegerx(L, -1, &is_exact);
        return is_exact ? mw_entry_of_int(value) : impossible;
    }
    double value = lua_tonumber(L, -1);
    lua_pushnumber(L, value);
    is_exact = lua_rawequal(L, -1, -2); /* not for NaN, or for an integer that no float equals */
    lua_pop(L, 1);
    return is_exact ? mw_entry_of_float(value) : impossible;
}

/* Adds the condition on top of the stack, and narrows the candidates to its matches if there is an index for that. */
static void add_condition(query *self, uint32_t field) {
    mw_entry value = read_value(self->L, field_of(self, field)->type);
    bool wants_nil = value.group == MW_GROUP_NIL;
    if (!mw_world_holds(self->world, self->table->layout, field)) { /* on this side it always reads nil */
        mw_refuse_missing_field(self->L, self->table->layout, field);
        if (!wants_nil) self->candidates = (mw_range){0};
        return;
    }
    self->conditions[self->condition_count++] = (condition){field, value};
    /* Which references read nil depends on despawns, even in another table. */
    if (field_of(self, field)->type->kind == MW_ENTITY && !mw_world_find(self->world, value.key))
        mw_world_reveal_entity(self->world, NULL);
    if (!is_indexed(self, field) || self->candidates.from == self->candidates.to) return;
    const mw_tree *tree = open_index(self, field);
    mw_range range = wants_nil ? mw_index_groups(tree, MW_GROUP_NIL, MW_GROUP_DANGLING) : mw_index_equal(tree, value);
    if (range.to - range.from <= self->candidates.to - self->candidates.from) self->candidates = range;
}

static bool is_by_key(const query *self) {
    return self->unindexable && strcmp(self->unindexable, "key") == 0;
}

/* The filter at index 2 may be nil. Only its conditions on scalar fields are read; the caller tests the others. */
static void read_filter(query *self) {
    lua_State *L = self->L;
    if (!lua_istable(L, 2)) return;
    for (lua_pushnil(L); lua_next(L, 2); lua_pop(L, 1)) {
        luaL_checktype(L, -2, LUA_TSTRING);
        int field = mw_type_find(self->table->layout, mw_check_bytes(L, -2));
        if (field >= 0 && mw_type_is_scalar(field_of(self, (uint32_t)field)->type))
            add_condition(self, (uint32_t)field);
        else if (!is_by_key(self)) self->unindexable = lua_tostring(L, -2);
    }
}

static void require_held(const query *self, uint32_t field) {
    if (mw_world_holds(self->world, self->table->layout, field)) return;
    mw_raise(self->L, "%s.%s is a \"%s\" field, which this side does not have", self->table->layout->name,
             field_of(self, field)->name, self->world->is_server ? "viewer" : "server");
}

static void read_order(query *self, int index) {
    int field = mw_type_find(self->table->layout, mw_check_bytes(self->L, index));
    const mw_type *type = field < 0 ? NULL : field_of(self, (uint32_t)field)->type;
    if (!type || !mw_type_is_scalar(type) || mw_type_is_ref(type)) {
        mw_raise(self->L, "cannot order by %s.%s: that needs a field of type int, float, string, bytes, enum or bool",
                 self->table->layout->name, lua_tostring(self->L, index));
    }
    require_held(self, (uint32_t)field);
    self->order = field;
}

/* A field whose index would have spared the query its scan, or -1. */
static int missing_index(const query *self) {
    for (size_t i = 0; i < self->condition_count; i++) {
        if (!is_indexed(self, self->conditions[i].field)) return (int)self->conditions[i].field;
    }
    return self->order == BY_ID || is_indexed(self, (uint32_t)self->order) ? -1 : self->order;
}

/* Charges the callback for rows that were looked at, and notes what to advise should it run over its budget. */
static void charge(const query *self, size_t rows) {
    mw_budget *budget = &mw_vm_of(self->L)->runtime->budget;
    int field = missing_index(self);
    if ((field >= 0 || self->unindexable) && mw_budget_waste(budget, rows)) {
        const char *name = self->unindexable, *remedy = "that cannot have an index, so filter by an indexed field too";
        if (is_by_key(self)) {
            remedy = "use Type:get(key) instead";
        } else if (field >= 0) {
            name = field_of(self, (uint32_t)field)->name;
            remedy = "add the word index to that field in the schema";
        }
        (void)snprintf(budget->advice, sizeof budget->advice, "; it scanned %.120s for \"%.100s\": %s",
                       self->table->layout->name, name, remedy);
    }
    mw_budget_step(self->L, rows);
}

static void count_visit(query *self) {
    if (++self->visited % ROWS_PER_BUDGET_STEP == 0) charge(self, ROWS_PER_BUDGET_STEP);
}

static bool matches(query *self, const mw_entity *entity) {
    count_visit(self);
    for (size_t i = 0; i < self->condition_count; i++) {
        const mw_entry *wanted = &self->conditions[i].value;
        mw_entry own = mw_entry_of_field(self->world, entity, self->conditions[i].field);
        bool reads_nil = own.group == MW_GROUP_NIL || own.group == MW_GROUP_DANGLING;
        if (wanted->group == MW_GROUP_NIL ? !reads_nil : mw_entry_compare_values(&own, wanted) != 0) return false;
    }
    return true;
}

/* Whether the filter has no condition but the one that gave the candidates. */
static bool do_all_match(const query *self) {
    return self->condition_count <= (self->candidates.tree ? 1 : 0);
}

/* Calls `visit` for each candidate that matches, until that returns false. */
static void for_each_match(query *self, bool (*visit)(query *self, const mw_entity *entity)) {
    mw_range range = self->candidates;
    const mw_entity *entity = NULL;
    for (uint32_t position = range.from; position < range.to; position++) {
        if (range.tree) entity = mw_tree_at(range.tree, position)->entity;
        else entity = entity ? entity->next : self->table->first;
        while (entity->dead) entity = entity->next;
        if (matches(self, entity) && !visit(self, entity)) return;
    }
}

static int compare_ascending(const void *a, const void *b) {
    return mw_entry_compare(a, b);
}

/* Equal values are in the order of their ids here too. */
static int compare_descending(const void *a, const void *b) {
    int order = mw_entry_compare_values(b, a);
    return order ? order : mw_entry_compare(a, b);
}

static mw_entry *results_of(query *self) {
    return (void *)luaL_buffaddr(&self->results);
}

static void cut_results(query *self, size_t count) {
    luaL_buffsub(&self->results, (self->result_count - count) * sizeof(mw_entry));
    self->result_count = count;
}

static void sort_results(query *self) {
    qsort(results_of(self), self->result_count, sizeof(mw_entry),
          self->descending ? compare_descending : compare_ascending);
    if (self->result_count > self->limit) cut_results(self, self->limit);
}

/* Results are sorted and cut whenever there are twice as many as are wanted, so choosing a few of many is linear. */
static void add_result(query *self, mw_entry entry) {
    int (*compare)(const void *, const void *) = self->descending ? compare_descending : compare_ascending;
    if (self->is_cut && compare(&entry, &results_of(self)[self->limit - 1]) > 0) return;
    luaL_addlstring(&self->results, (const char *)&entry, sizeof entry);
    if (++self->result_count / 2 < self->limit) return;
    sort_results(self);
    self->is_cut = true;
}

/* Adds a range's entries as they are. In a large world each of their entities would miss the cache when it is read,
 * so all are prefetched. */
static void add_range(query *self, mw_range range) {
    for (uint32_t position = range.from; position < range.to && self->result_count < self->limit; position++) {
        const mw_entry *entry = mw_tree_at(range.tree, position);
        mw_entity_prefetch(entry->entity);
        count_visit(self);
        add_result(self, *entry);
    }
}

/* Pushes the results as a list of handles. */
static int push_results(query *self, bool are_sorted) {
    charge(self, self->visited % ROWS_PER_BUDGET_STEP);
    if (!are_sorted) sort_results(self);
    const mw_entry *results = results_of(self);
    lua_createtable(self->L, (int)self->result_count, 0);
    for (size_t i = 0; i < self->result_count; i++) {
        mw_budget_step(self->L, 1);
        mw_handle_push(self->L, MW_TAG_ENTITY, results[i].id);
        lua_rawseti(self->L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static bool gather(query *self, const mw_entity *entity) {
    mw_entry entry = {.id = entity->id};
    if (self->order != BY_ID) entry = mw_entry_of_field(self->world, entity, (uint32_t)self->order);
    if (entry.group == MW_GROUP_VALUE) add_result(self, entry);
    return true;
}

static bool gather_up_to_limit(query *self, const mw_entity *entity) {
    return gather(self, entity) && self->result_count < self->limit;
}

/* Whether the candidates come in the order of their ids. In an index, only dangling references do not. */
static bool are_in_id_order(const query *self) {
    mw_range range = self->candidates;
    if (!range.tree) return !self->table->unordered;
    return range.from == range.to || mw_tree_at(range.tree, range.to - 1)->group != MW_GROUP_DANGLING;
}

/* Takes the results straight from the index of the field to sort by. A filter may reject most of what is there, so it
 * gives up, and returns false, once it has looked at as many rows as there are candidates to sort instead. */
static bool gather_from_index(query *self) {
    const mw_tree *tree = open_index(self, (uint32_t)self->order);
    mw_range left = mw_index_groups(tree, MW_GROUP_VALUE, MW_GROUP_VALUE);
    while (left.from < left.to) {
        mw_range run = self->descending ? mw_index_equal(tree, *mw_tree_at(tree, left.to - 1)) : left;
        for (uint32_t position = run.from; position < run.to; position++) {
            if (self->visited == self->candidates.to - self->candidates.from) return false;
            const mw_entry *entry = mw_tree_at(tree, position);
            if (matches(self, entry->entity)) add_result(self, *entry);
            if (self->result_count == self->limit) return true;
        }
        left.to = run.from;
    }
    return true;
}

/* (table, filter, limit, field, descending) */
static int sys_select(lua_State *L) {
    query self;
    begin(&self, L);
    if (!lua_isnoneornil(L, 3)) self.limit = (size_t)mw_check_unsigned(L, 3, INT32_MAX);
    if (!lua_isnoneornil(L, 4)) read_order(&self, 4);
    self.descending = lua_toboolean(L, 5);
    read_filter(&self);
    luaL_buffinit(L, &self.results);
    if (!self.limit || self.candidates.from == self.candidates.to) return push_results(&self, true);
    if (self.order != BY_ID && is_indexed(&self, (uint32_t)self.order)) {
        if (gather_from_index(&self)) return push_results(&self, true);
        cut_results(&self, 0);
    }
    bool come_sorted = self.order == BY_ID && are_in_id_order(&self);
    if (come_sorted && self.candidates.tree && do_all_match(&self)) add_range(&self, self.candidates);
    else for_each_match(&self, come_sorted ? gather_up_to_limit : gather);
    return push_results(&self, come_sorted);
}

static bool count_match(query *self, const mw_entity *entity) {
    (void)entity;
    self->result_count++;
    return true;
}

static int push_count(query *self, size_t count) {
    charge(self, self->visited % ROWS_PER_BUDGET_STEP);
    lua_pushinteger(self->L, (lua_Integer)count);
    return 1;
}

/* (table, filter) */
static int sys_count(lua_State *L) {
    query self;
    begin(&self, L);
    read_filter(&self);
    if (do_all_match(&self)) return push_count(&self, self.candidates.to - self.candidates.from);
    for_each_match(&self, count_match);
    return push_count(&self, self.result_count);
}

/* (table, entity, field) */
static int sys_rank(lua_State *L) {
    query self;
    begin(&self, L);
    const mw_entity *entity = mw_world_find(self.world, mw_handle_check(L, 2, MW_TAG_ENTITY));
    read_order(&self, 3);
    if (!entity) return 0;
    if (entity->table != self.table)
        mw_raise(L, "expected %s, got %s", self.table->layout->name, entity->table->layout->name);
    uint32_t field = (uint32_t)self.order;
    mw_entry own = mw_entry_of_field(self.world, entity, field);
    if (own.group != MW_GROUP_VALUE) return 0;

    if (is_indexed(&self, field)) {
        const mw_tree *tree = open_index(&self, field);
        mw_range equal = mw_index_equal(tree, own), all = mw_index_groups(tree, MW_GROUP_VALUE, MW_GROUP_VALUE);
        return push_count(&self, (all.to - equal.to) + (mw_tree_position(tree, &own) - equal.from) + 1);
    }
    size_t ahead = 0;
    for (const mw_entity *other = self.table->first; other; other = other->next) {
        count_visit(&self);
        mw_entry entry = mw_entry_of_field(self.world, other, field);
        ahead += !other->dead && entry.group == MW_GROUP_VALUE && compare_descending(&entry, &own) < 0;
    }
    return push_count(&self, ahead + 1);
}

static double check_coordinate(lua_State *L, int index, const char *axis) {
    if (lua_type(L, index) == LUA_TNUMBER && isfinite(lua_tonumber(L, index))) return lua_tonumber(L, index);
    mw_raise(L, "the point's %s must be a finite number, not %s", axis,
             lua_type(L, index) == LUA_TNUMBER ? lua_tostring(L, index) : mw_type_name(L, index));
}

/* Drops the results that are outside the sphere or in another room, and gives the others their distance as their key.
 */
static void keep_within(query *self, uint32_t field, mw_sphere sphere, uint64_t room) {
    mw_script *script = mw_script_of(self->L);
    mw_entry *results = results_of(self);
    size_t count = 0;
    for (size_t i = 0; i < self->result_count; i++) {
        const mw_entity *entity = results[i].entity;
        if (room != ANY_ROOM && mw_entity_room(entity) && mw_entity_room(entity) != room) continue;
        mw_point at = mw_point_of(field_of(self, field)->type, mw_script_field(script, entity, field));
        if (!mw_within(at, sphere)) continue;
        results[count++] = (mw_entry){mw_entry_of_float(mw_distance_squared(sphere.centre, at)).key, results[i].id};
    }
    cut_results(self, count);
}

/* The index knows only where entities are now. So during a rewind, each one that has moved lately is a candidate too,
 * wherever it is. Those are the ones with tracks. */
static void add_moving(query *self) {
    const mw_map *tracks = &self->world->tracks;
    mw_entry *results = results_of(self);
    size_t count = 0, cursor = 0;
    for (size_t i = 0; i < self->result_count; i++) {
        const mw_track *track = mw_map_get(tracks, results[i].id);
        if (!track || track->entity != results[i].entity) results[count++] = results[i];
    }
    cut_results(self, count);
    for (const mw_track *track; (track = mw_map_next(tracks, &cursor));) {
        count_visit(self);
        if (track->entity->table == self->table && mw_entity_exists(track->entity))
            add_result(self, (mw_entry){.id = track->entity->id, .entity = track->entity});
    }
}

/* The room that `near` looks from. Unless the script names one, it is that of the player for whom it is acting. */
static uint64_t check_viewpoint(lua_State *L, int index) {
    const mw_script *script = mw_script_of(L);
    const mw_handle *handle = mw_handle_test(L, index);
    if (!lua_isnone(L, index)) return handle ? handle->id : 0; /* nil or mw.none */
    const mw_world *world = &script->state->world;
    if (!world->is_server) return ANY_ROOM; /* a client has only its own */
    return mw_player_room(world,
                          script->rewind.player ? script->rewind.player : script->transactions.effects.cause.actor);
}

static size_t count_entries(const mw_range *ranges, size_t count) {
    size_t entries = 0;
    for (size_t i = 0; i < count; i++) entries += ranges[i].to - ranges[i].from;
    return entries;
}

/* Rooms usually overlap in space, so the candidates are all that can be seen from the room, if those are the fewer. */
static void add_near_candidates(query *self, mw_sphere sphere, uint64_t room) {
    mw_range by_room[2] = {0}, by_position[MW_NEAR_RANGES];
    size_t in_room = SIZE_MAX, range_count = 0;
    if (room != ANY_ROOM && mw_table_has_rooms(self->table)) {
        if (!mw_rooms_range(self->world, self->table, 0, &by_room[0]) ||
            (room && !mw_rooms_range(self->world, self->table, room, &by_room[1])))
            mw_raise_no_memory(self->L);
        in_room = count_entries(by_room, 2);
    }
    if (in_room > FEW_IN_ROOM) {
        range_count = mw_index_near(self->world, self->table, sphere.centre, sphere.radius, by_position);
        if (!range_count) mw_raise_no_memory(self->L);
    }
    if (!range_count || in_room <= count_entries(by_position, range_count)) {
        for (size_t i = 0; i < 2; i++) add_range(self, by_room[i]);
        return;
    }
    for (size_t i = 0; i < range_count; i++) add_range(self, by_position[i]);
    if (mw_script_of(self->L)->rewind.player) add_moving(self);
}

/* (table, radius, x, y, z, room) */
static int sys_near(lua_State *L) {
    query self;
    begin(&self, L);
    const mw_type *layout = self.table->layout;
    if (!layout->position_mask)
        mw_raise(L, "near needs a position, and %s has none; add the word position to a vec2 or vec3", layout->name);
    uint32_t field = mw_first_field(layout->position_mask);
    require_held(&self, field);
    mw_sphere sphere = {.radius = luaL_checknumber(L, 2)};
    sphere.centre.x = check_coordinate(L, 3, "x");
    sphere.centre.y = check_coordinate(L, 4, "y");
    if (layout->fields[field].type->size == 3) sphere.centre.z = check_coordinate(L, 5, "z");

    uint64_t room = check_viewpoint(L, 6);
    luaL_buffinit(L, &self.results);
    if (!layout->hidden) add_near_candidates(&self, sphere, room);
    keep_within(&self, field, sphere, room);
    return push_results(&self, false);
}

static int sys_build_indexes(lua_State *L) {
    mw_indexes_build_declared(&mw_state_of(L)->world);
    return 0;
}

const luaL_Reg mw_sys_queries[] = {
    {"build_indexes", sys_build_indexes},
    {"select", sys_select},
    {"count", sys_count},
    {"rank", sys_rank},
    {"near", sys_near},
    {NULL, NULL},
};

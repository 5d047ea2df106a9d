#include "world/index.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/upkeep.h"

#define SIGN_BIT (1ULL << 63)
#define MAX_CHARGED_MOVES 100

/* A position's key is the Morton code of its grid cell: the low AXIS_BITS of each of the cell's coordinates,
 * interleaved. Each aligned block of 2, 4, 8 ... cells a side is then one range of keys, so one grid serves any radius
 * from its cell's side up. A move within a cell leaves the index alone. */
#define AXIS_BITS 21
#define MIN_CELL_SIDE 0x1p-6
#define MAX_CELL_SIDE 0x1p20

mw_entry mw_entry_of_int(int64_t value) {
    return (mw_entry){.key = (uint64_t)value ^ SIGN_BIT};
}

mw_entry mw_entry_of_float(double value) {
    if (isnan(value)) return (mw_entry){.group = MW_GROUP_NAN};
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (mw_entry){.key = value < 0 ? ~bits : bits | SIGN_BIT}; /* -0 gets the key of 0 */
}

/* The key holds the first eight bytes, so that most comparisons need not read the entity. */
mw_entry mw_entry_of_text(mw_bytes text) {
    mw_entry entry = {.text = text.data, .text_size = (uint32_t)text.size};
    for (size_t i = 0; i < sizeof entry.key; i++) entry.key = entry.key << 8 | (i < text.size ? text.data[i] : 0);
    return entry;
}

static uint64_t cell_of(double coordinate, double side) {
    double cell = floor(coordinate / side), edge = 0x1p61;
    return (uint64_t)(int64_t)(cell > edge ? edge : cell > -edge ? cell : -edge) ^ SIGN_BIT;
}

/* Puts two zero bits between each two of the low AXIS_BITS. */
static uint64_t spread(uint64_t bits) {
    bits &= (1U << AXIS_BITS) - 1;
    bits = (bits | bits << 32) & 0x001F00000000FFFFULL;
    bits = (bits | bits << 16) & 0x001F0000FF0000FFULL;
    bits = (bits | bits << 8) & 0x100F00F00F00F00FULL;
    bits = (bits | bits << 4) & 0x10C30C30C30C30C3ULL;
    return (bits | bits << 2) & 0x1249249249249249ULL;
}

static uint64_t morton(uint64_t x, uint64_t y, uint64_t z) {
    return spread(x) | spread(y) << 1 | spread(z) << 2;
}

static mw_entry entry_of_position(mw_point at, double side) {
    return (mw_entry){.key = morton(cell_of(at.x, side), cell_of(at.y, side), cell_of(at.z, side))};
}

/* A player, unlike an entity, never ceases to exist. */
static mw_entry entry_of_ref(const mw_world *world, const mw_type *type, mw_ref ref) {
    if (!ref.id) return (mw_entry){.group = MW_GROUP_NIL};
    bool dangles = ref.tag == MW_TAG_ENTITY && !type->is_room && !mw_world_find_ref(world, ref);
    return (mw_entry){.key = ref.id, .group = dangles ? MW_GROUP_DANGLING : MW_GROUP_VALUE};
}

static mw_entry entry_of_value(const mw_world *world, const mw_type *type, mw_bytes value, double side) {
    mw_reader reader = mw_reader_of(value);
    if (mw_type_has_nil_byte(type) && !mw_read_byte(&reader)) return (mw_entry){.group = MW_GROUP_NIL};
    switch (type->kind) {
    case MW_INT: return mw_entry_of_int(mw_type_read_int(type, &reader));
    case MW_FLOAT: return mw_entry_of_float(mw_type_read_float(type, &reader));
    case MW_STRING:
    case MW_BYTES: return mw_entry_of_text(mw_read_blob(&reader, type->size));
    case MW_PLAYER:
    case MW_ENTITY: return entry_of_ref(world, type, mw_type_read_ref(type, &reader));
    case MW_VECTOR: return entry_of_position(mw_point_of(type, value), side);
    default: return (mw_entry){.key = mw_read_uint(&reader, UINT64_MAX)}; /* a bool or an enum */
    }
}

static mw_entry entry_of(const mw_world *world, const mw_entity *entity, uint32_t field, mw_bytes value, double side) {
    mw_entry entry = entry_of_value(world, entity->table->layout->fields[field].type, value, side);
    entry.id = entity->id;
    entry.entity = entity;
    return entry;
}

mw_entry mw_entry_of_field(const mw_world *world, const mw_entity *entity, uint32_t field) {
    return entry_of(world, entity, field, mw_entity_field(entity, field), 0);
}

static mw_entry current_entry(const mw_world *world, const mw_index *index, const mw_entity *entity) {
    return entry_of(world, entity, index->field, mw_entity_field(entity, index->field), index->cell_side);
}

static mw_index *find(const mw_world *world, const mw_table *table, uint32_t field) {
    if (!(table->indexed >> field & 1)) return NULL;
    mw_index *index = world->indexes.items;
    while (index->table != table || index->field != field) index++;
    return index;
}

static void push_spare(mw_world *world, mw_tree *node) {
    node->child[1] = world->spare_nodes;
    world->spare_nodes = node;
}

static mw_tree *pop_spare(mw_world *world) {
    mw_tree *node = world->spare_nodes;
    world->spare_nodes = node->child[1];
    return node;
}

static bool add_spare(mw_world *world) {
    mw_tree *node = mw_slabs_take(&world->slabs, sizeof *node);
    if (node) push_spare(world, node);
    return node != NULL;
}

/* A dead entity's node stays a spare, because its despawn may yet be undone. */
static bool fill(mw_world *world, mw_index *index) {
    mw_entry *entries = malloc((index->table->count + 1) * sizeof *entries);
    if (!entries) return false;
    uint32_t count = 0;
    const mw_entity *entity = index->table->first;
    for (; entity && add_spare(world); entity = entity->next) {
        if (!entity->dead) entries[count++] = current_entry(world, index, entity);
    }
    bool ok = !entity && mw_tree_build(&index->tree, entries, count, &world->spare_nodes);
    world->bytes[index->table->mod] += mw_tree_size(index->tree) * sizeof(mw_tree);
    free(entries);
    return ok;
}

/* Building is upkeep: the callback that happens to ask first does not pay for it. NULL means out of memory. */
static mw_index *build(mw_world *world, mw_table *table, uint32_t field, double cell_side) {
    if (!MW_PUSH(world->indexes, (mw_index){.table = table, .field = field, .cell_side = cell_side})) return NULL;
    table->indexed |= 1ULL << field;
    mw_upkeep_begin();
    if (!fill(world, find(world, table, field))) mw_world_drop_indexes(world, table, 1ULL << field);
    mw_upkeep_end();
    return find(world, table, field);
}

bool mw_index_open(mw_world *world, mw_table *table, uint32_t field, const mw_tree **tree) {
    const mw_index *index = find(world, table, field);
    if (!index) index = build(world, table, field, 0);
    if (index) *tree = index->tree;
    return index != NULL;
}

void mw_indexes_build_declared(mw_world *world) {
    for (uint32_t id = 1; id <= world->last_table; id++) {
        mw_table *table = mw_world_table(world, id);
        if (!table || table->layout->hidden || table->count < MW_EAGER_INDEX_ENTITIES) continue;
        for (uint32_t field = 0; field < table->layout->field_count; field++) {
            const mw_field *declared = &table->layout->fields[field];
            if (declared->index && !declared->hidden && !find(world, table, field)) build(world, table, field, 0);
        }
    }
}

static mw_range between(const mw_tree *tree, mw_entry low, mw_entry high) {
    return (mw_range){tree, mw_tree_position(tree, &low), mw_tree_position(tree, &high)};
}

mw_range mw_index_equal(const mw_tree *tree, mw_entry value) {
    mw_entry end = value;
    value.id = 0;
    end.id = UINT64_MAX;
    return between(tree, value, end);
}

mw_range mw_index_groups(const mw_tree *tree, uint32_t first, uint32_t last) {
    return between(tree, (mw_entry){.group = first}, (mw_entry){.group = last + 1});
}

/* Gives the blocks of cells that cover a box. They are the smallest of which at most three a side are needed. */
static size_t cover(const mw_tree *tree, const uint64_t low[3], const uint64_t high[3], mw_range *ranges) {
    unsigned level = 0; /* a block has 2 to this power cells a side */
    for (int axis = 0; axis < 3; axis++) {
        while ((high[axis] >> level) - (low[axis] >> level) > 2) level++;
    }
    if (level > AXIS_BITS - 2) { /* the keys would wrap round, and give some blocks twice */
        ranges[0] = (mw_range){tree, 0, mw_tree_size(tree)};
        return 1;
    }
    size_t count = 0;
    for (uint64_t z = low[2] >> level; z <= high[2] >> level; z++) {
        for (uint64_t y = low[1] >> level; y <= high[1] >> level; y++) {
            for (uint64_t x = low[0] >> level; x <= high[0] >> level; x++) {
                uint64_t key = morton(x << level, y << level, z << level);
                ranges[count++] = between(tree, (mw_entry){.key = key}, (mw_entry){.key = key + (1ULL << 3 * level)});
            }
        }
    }
    return count;
}

/* The first radius chooses the side of a cell. A radius that is far smaller has the index rebuilt with smaller cells,
 * which can happen only a few times, since they never grow again. */
size_t mw_index_near(mw_world *world, mw_table *table, mw_point centre, double radius,
                     mw_range ranges[MW_NEAR_RANGES]) {
    uint32_t field = mw_first_field(table->layout->position_mask);
    double side = fmin(fmax(radius, MIN_CELL_SIDE), MAX_CELL_SIDE);
    const mw_index *index = find(world, table, field);
    if (!index || index->cell_side > 4 * side) {
        mw_world_drop_indexes(world, table, 1ULL << field);
        index = build(world, table, field, side);
    }
    if (!index) return 0;

    double reach = radius * (1 + 1e-9) + 1e-9; /* a little more, for the rounding in a distance */
    const double at[] = {centre.x, centre.y, centre.z};
    uint64_t low[3], high[3];
    for (uint32_t axis = 0; axis < 3; axis++) {
        bool is_used = axis < table->layout->fields[field].type->size;
        low[axis] = cell_of(is_used ? at[axis] - reach : 0, index->cell_side);
        high[axis] = cell_of(is_used ? at[axis] + reach : 0, index->cell_side);
    }
    return cover(index->tree, low, high, ranges);
}

bool mw_indexes_reserve(mw_world *world, const mw_table *table) {
    for (uint64_t fields = table->indexed; fields; fields &= fields - 1) {
        if (!add_spare(world)) return false;
    }
    return true;
}

void mw_indexes_add(mw_world *world, const mw_entity *entity) {
    for (uint64_t fields = entity->table->indexed; fields; fields &= fields - 1) {
        mw_index *index = find(world, entity->table, mw_first_field(fields));
        mw_tree *node = pop_spare(world);
        node->entry = current_entry(world, index, entity);
        mw_tree_insert(&index->tree, node);
        world->bytes[entity->table->mod] += sizeof *node;
    }
}

void mw_indexes_remove(mw_world *world, const mw_entity *entity) {
    for (uint64_t fields = entity->table->indexed; fields; fields &= fields - 1) {
        mw_index *index = find(world, entity->table, mw_first_field(fields));
        mw_entry entry = current_entry(world, index, entity);
        push_spare(world, mw_tree_remove(&index->tree, &entry));
        world->bytes[entity->table->mod] -= sizeof(mw_tree);
    }
}

static void move(mw_index *index, mw_entry from, mw_entry to) {
    mw_tree *node = mw_tree_remove(&index->tree, &from);
    node->entry = to;
    mw_tree_insert(&index->tree, node);
}

void mw_indexes_move(mw_world *world, const mw_entity *entity, uint32_t field, mw_bytes old) {
    if (entity->dead) return;
    mw_index *index = find(world, entity->table, field);
    mw_entry from = entry_of(world, entity, field, old, index->cell_side), to = current_entry(world, index, entity);
    if (index->cell_side == 0 || from.key != to.key) move(index, from, to);
}

/* A despawn may leave any number of references dangling, and its callback does not pay for moving many. */
static void regroup(mw_world *world, mw_index *index, mw_entry stale) {
    mw_range range = mw_index_equal(index->tree, stale);
    bool is_upkeep = stale.group == MW_GROUP_VALUE && range.to - range.from > MAX_CHARGED_MOVES;
    if (is_upkeep) mw_upkeep_begin();
    for (uint32_t left = range.to - range.from; left > 0; left--) {
        mw_entry entry = *mw_tree_at(index->tree, mw_tree_position(index->tree, &stale));
        move(index, entry, current_entry(world, index, entry.entity));
    }
    if (is_upkeep) mw_upkeep_end();
}

void mw_indexes_retarget(mw_world *world, const mw_table *table, uint64_t id) {
    for (size_t i = 0; i < world->indexes.count; i++) {
        mw_index *index = &world->indexes.items[i];
        const mw_type *type = index->table->layout->fields[index->field].type;
        if (type->kind != MW_ENTITY || type->is_room || (type->table && type->table != table->id)) continue;
        bool exists = mw_world_find_ref(world, (mw_ref){.id = id, .table = type->table}) != NULL;
        regroup(world, index, (mw_entry){.key = id, .group = exists ? MW_GROUP_DANGLING : MW_GROUP_VALUE});
    }
}

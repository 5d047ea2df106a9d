#include "world/world.h"

#include <sodium.h>
#include <stdlib.h>

#include "world/track.h"

void mw_world_init(mw_world *world) {
    *world = (mw_world){.commits.open = 1};
    randombytes_buf(world->hash_key, sizeof world->hash_key);
}

void mw_world_free(mw_world *world) {
    for (size_t i = 0; i < MW_MAX_TABLES; i++) {
        mw_table *table = world->tables[i];
        if (!table) continue;
        mw_world_drop_indexes(world, table, table->indexed);
        for (mw_entity *entity = table->first, *next; entity; entity = next) {
            next = entity->next;
            mw_entity_free(world, entity);
        }
        mw_map_free(&table->keys);
        mw_map_free(&table->locals);
        free(table);
    }
    mw_world_free_spare_nodes(world);
    free(world->indexes.items);
    free(world->occupant_tables.items);
    mw_map_free(&world->entities);
    mw_map_free(&world->tracks);
    mw_slabs_free(&world->slabs);
    free(world->journal.items);
    free(world->changed.items);
    free(world->unsaved.items);
}

mw_table *mw_world_add_table(mw_world *world, uint32_t id, uint32_t mod) {
    if (id == 0 || id >= MW_MAX_TABLES || world->tables[id]) return NULL;
    mw_table *table = calloc(1, sizeof *table);
    if (table) *table = (mw_table){.id = id, .mod = mod};
    world->tables[id] = table;
    if (id > world->last_table) world->last_table = id;
    return table;
}

void mw_world_reap(mw_world *world) {
    world->spawns = 0;
    for (size_t i = 0; i < world->changed.count; i++) {
        mw_entity *entity = world->changed.items[i];
        if (entity->dead && !entity->retained) mw_entity_free(world, entity);
        else mw_entity_forget_changes(entity);
    }
    world->changed.count = 0;
    world->uncoupled = false;
}

static void free_tree(mw_world *world, mw_tree *tree) {
    if (!tree) return;
    free_tree(world, tree->child[0]);
    free_tree(world, tree->child[1]);
    mw_slabs_give_back(&world->slabs, tree, sizeof *tree);
}

void mw_world_drop_indexes(mw_world *world, mw_table *table, uint64_t fields) {
    for (size_t i = world->indexes.count; table->indexed & fields;) {
        mw_index *index = &world->indexes.items[--i];
        if (index->table != table || !(fields >> index->field & 1)) continue;
        table->indexed &= ~(1ULL << index->field);
        world->bytes[table->mod] -= mw_tree_size(index->tree) * sizeof(mw_tree);
        free_tree(world, index->tree);
        *index = world->indexes.items[--world->indexes.count];
    }
}

void mw_world_free_spare_nodes(mw_world *world) {
    while (world->spare_nodes) {
        mw_tree *node = world->spare_nodes;
        world->spare_nodes = node->child[1];
        mw_slabs_give_back(&world->slabs, node, sizeof *node);
    }
}

static uint64_t hash_key(const mw_world *world, mw_bytes key) {
    uint64_t hash;
    crypto_shorthash((uint8_t *)&hash, key.data, key.size, world->hash_key);
    return hash | 1;
}

mw_entity *mw_world_find_key(const mw_world *world, const mw_table *table, mw_bytes key) {
    mw_entity *entity = mw_map_get(&table->keys, hash_key(world, key));
    while (entity && !mw_bytes_equal(mw_cell_bytes(&entity->key), key)) entity = entity->next_keyed;
    return entity;
}

bool mw_cursor_find(mw_cursor *cursor, const mw_world *world, bool (*visits)(const mw_table *table)) {
    while (!cursor->next && cursor->table < world->last_table) {
        const mw_table *table = mw_world_table(world, ++cursor->table);
        cursor->next = table && visits(table) ? table->first : NULL;
    }
    if (cursor->next) return true;
    *cursor = (mw_cursor){.laps = cursor->laps + 1};
    return false;
}

static int compare_ids(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

size_t mw_table_ids(const mw_table *table, uint64_t *ids) {
    size_t count = 0;
    for (const mw_entity *entity = table->first; entity; entity = entity->next) {
        if (mw_entity_exists(entity)) ids[count++] = entity->id;
    }
    if (table->unordered) qsort(ids, count, sizeof *ids, compare_ids);
    return count;
}

uint64_t mw_entity_ref(const mw_entity *entity, uint32_t field) {
    mw_reader reader = mw_reader_of(mw_entity_field(entity, field));
    return mw_read_uint(&reader, UINT64_MAX);
}

mw_stream *mw_entity_stream(mw_world *world, mw_entity *entity) {
    if (entity->stream) return entity->stream;
    entity->stream = mw_slabs_take(&world->slabs, mw_in_whole_lines(sizeof(mw_stream)));
    if (entity->stream) *entity->stream = (mw_stream){0};
    return entity->stream;
}

bool mw_entity_bind(mw_entity *entity, uint64_t key) {
    mw_map *locals = &entity->table->locals;
    if (entity->local_key && mw_map_get(locals, entity->local_key) == entity) mw_map_remove(locals, entity->local_key);
    entity->local_key = key && mw_map_put(locals, key, entity) ? key : 0;
    return entity->local_key == key;
}

bool mw_entity_index_key(mw_world *world, mw_entity *entity) {
    if (!entity->key.small.size) return true;
    uint64_t hash = hash_key(world, mw_cell_bytes(&entity->key));
    entity->next_keyed = mw_map_get(&entity->table->keys, hash);
    return mw_map_put(&entity->table->keys, hash, entity);
}

void mw_entity_unindex_key(mw_world *world, mw_entity *entity) {
    if (!entity->key.small.size) return;
    mw_map *keys = &entity->table->keys;
    uint64_t hash = hash_key(world, mw_cell_bytes(&entity->key));
    mw_entity *first = mw_map_get(keys, hash), **at = &first;
    while (*at != entity) at = &(*at)->next_keyed;
    *at = entity->next_keyed;
    if (first) mw_map_put(keys, hash, first);
    else mw_map_remove(keys, hash);
}

static void leave_parent(mw_entity *entity) {
    if (!entity->parent) return;
    if (entity->next_sibling) entity->next_sibling->previous_sibling = entity->previous_sibling;
    if (entity->previous_sibling) entity->previous_sibling->next_sibling = entity->next_sibling;
    else entity->parent->first_child = entity->next_sibling;
    entity->parent = entity->previous_sibling = entity->next_sibling = NULL;
}

void mw_entity_follow_parent(mw_world *world, mw_entity *entity) {
    if (!world->is_server) return;
    world->uncoupled = world->uncoupled || entity->parent;
    leave_parent(entity);
    mw_entity *parent = mw_map_get(&world->entities, mw_entity_ref(entity, MW_FIELD_PARENT));
    if (!parent || parent->dead) return;
    entity->parent = parent;
    entity->next_sibling = parent->first_child;
    if (parent->first_child) parent->first_child->previous_sibling = entity;
    parent->first_child = entity;
}

void mw_entity_count_bytes(mw_world *world, mw_entity *entity, uint32_t cell_count) {
    size_t bytes = entity->size + (entity->cells == entity->first_cells ? 0 : cell_count * sizeof(mw_cell));
    for (uint32_t i = 0; i < cell_count; i++) {
        if (entity->cells[i].small.size == MW_CELL_ON_HEAP) bytes += entity->cells[i].heap.size;
    }
    world->bytes[entity->table->mod] += bytes - entity->bytes;
    entity->bytes = (uint32_t)bytes;
}

void mw_entity_free_cells(const mw_entity *entity, mw_cell *cells, uint32_t count) {
    mw_cells_empty(cells, count);
    if (cells != entity->first_cells) free(cells);
}

void mw_entity_free(mw_world *world, mw_entity *entity) {
    mw_table *table = entity->table;
    world->bytes[table->mod] -= entity->bytes;
    if (world->sweep.next == entity) world->sweep.next = entity->next;
    if (world->copying.next == entity) world->copying.next = entity->next;
    if (world->shipping.next == entity) world->shipping.next = entity->next;
    if (world->recording.next == entity) world->recording.next = entity->next;
    *(entity->previous ? &entity->previous->next : &table->first) = entity->next;
    *(entity->next ? &entity->next->previous : &table->last) = entity->previous;
    leave_parent(entity);
    while (entity->first_child) leave_parent(entity->first_child);
    /* On a client, an entity that left the view may be back under the same id. */
    if (mw_map_get(&world->entities, entity->id) == entity) mw_map_remove(&world->entities, entity->id);
    world->frees[entity->id % MW_FREE_COUNTS]++;
    mw_entity_free_cells(entity, entity->cells, table->layout->field_count);
    mw_entity_bind(entity, 0);
    if (world->tracks.count) mw_tracks_drop(&world->tracks, entity);
    if (entity->stream) {
        mw_cells_empty(entity->stream->samples, MW_SAMPLE_HISTORY);
        mw_slabs_give_back(&world->slabs, entity->stream, mw_in_whole_lines(sizeof(mw_stream)));
    }
    mw_cell_free(&entity->key);
    mw_slabs_give_back(&world->slabs, entity, entity->size);
}

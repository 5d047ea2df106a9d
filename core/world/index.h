/* Indexes: a table's entities in the order of one field.
 *
 * The first query that needs an index builds it, unless mw_indexes_build_declared has. From then on the journal keeps
 * it up to date, until its table gets another layout or is restored. It has one node for each entity that is not dead.
 * A write moves that node, and a despawn keeps it as a spare until the commit, so undoing either allocates nothing. */
#pragma once

#include "world/world.h"

/* An entry's `group`. Within MW_GROUP_VALUE, entries sort as the values do, and a position by its grid cell. */
enum {
    MW_GROUP_VALUE,
    MW_GROUP_NIL,
    MW_GROUP_DANGLING, /* a reference to an entity that does not exist, which reads as nil; `key` is its id */
    MW_GROUP_NAN,
    MW_GROUP_COUNT,
};

/* Consecutive entries of an index: the positions from `from` up to, but not including, `to`. */
typedef struct {
    const mw_tree *tree;
    uint32_t from, to;
} mw_range;

/* Entries for values, without an entity. Their order is that of the values. */
mw_entry mw_entry_of_int(int64_t value);
mw_entry mw_entry_of_float(double value);
mw_entry mw_entry_of_text(mw_bytes text);
/* The entry for an entity's field, whose type must satisfy mw_type_is_scalar. It is valid until the world changes. */
mw_entry mw_entry_of_field(const mw_world *world, const mw_entity *entity, uint32_t field);

/* Gives the index of a scalar field, which is valid until the world changes. False means out of memory. */
bool mw_index_open(mw_world *world, mw_table *table, uint32_t field, const mw_tree **tree);

#define MW_EAGER_INDEX_ENTITIES 10000

/* Builds the indexes that the schema asks for, in each table of at least MW_EAGER_INDEX_ENTITIES, where a query would
 * make its tick late by building one. An index for which there is no memory is left to that query. */
void mw_indexes_build_declared(mw_world *world);

/* The entries that have this one's value, which are in the order of their ids. */
mw_range mw_index_equal(const mw_tree *tree, mw_entry value);
/* The entries of the groups from `first` to `last`. */
mw_range mw_index_groups(const mw_tree *tree, uint32_t first, uint32_t last);

#define MW_NEAR_RANGES 27

/* Gives ranges that hold, once each, every entity whose `position` field is within the radius, and some others.
 * `centre` is finite. Returns how many ranges there are, or 0 if memory ran out. */
size_t mw_index_near(mw_world *world, mw_table *table, mw_point centre, double radius, mw_range ranges[MW_NEAR_RANGES]);

/* The rest are for journal.c alone. */

/* Makes the spare nodes that a new entity of the table will need. False means out of memory. */
bool mw_indexes_reserve(mw_world *world, const mw_table *table);
/* Called after an entity has come to exist, and before one ceases to. */
void mw_indexes_add(mw_world *world, const mw_entity *entity);
void mw_indexes_remove(mw_world *world, const mw_entity *entity);
/* Called after an indexed field has changed, with the value that it had. */
void mw_indexes_move(mw_world *world, const mw_entity *entity, uint32_t field, mw_bytes old);
/* Called right after the entity with this id has come to exist or ceased to, and regroups the references to it. */
void mw_indexes_retarget(mw_world *world, const mw_table *table, uint64_t id);

/* An order-statistic tree: entries in sorted order, each of which can be found by its value or by its position in
 * O(log n) steps. It is weight-balanced, so the subtree sizes that give positions also keep it shallow. The caller owns
 * the nodes, and only mw_tree_build allocates. NULL is an empty tree. */
#pragma once

#include "world/entity.h"

/* One entity's value. Entries sort by `group`, `key`, `text` and `id`, in that order. */
typedef struct {
    uint64_t key, id;
    const uint8_t *text; /* borrowed */
    uint32_t text_size;
    uint32_t group;
    const mw_entity *entity; /* NULL in an entry that is only searched for */
} mw_entry;

typedef struct mw_tree {
    mw_entry entry;
    struct mw_tree *child[2]; /* what sorts before it, and after it */
    uint32_t size[2];         /* of those */
} mw_tree;

/* These return less than, equal to or more than 0, as strcmp does. The first ignores `id`. */
int mw_entry_compare_values(const mw_entry *a, const mw_entry *b);
int mw_entry_compare(const mw_entry *a, const mw_entry *b);

static inline uint32_t mw_tree_size(const mw_tree *tree) {
    return tree ? tree->size[0] + 1 + tree->size[1] : 0;
}

/* How many entries sort before this one, which need not be in the tree. */
uint32_t mw_tree_position(const mw_tree *tree, const mw_entry *entry);
/* `position` counts from 0, and must be less than the tree's size. */
const mw_entry *mw_tree_at(const mw_tree *tree, uint32_t position);

void mw_tree_insert(mw_tree **root, mw_tree *node);
/* Unlinks and returns the node that was inserted with this entry. That node's own `text` is not read, so it may have
 * been overwritten since. */
mw_tree *mw_tree_remove(mw_tree **root, const mw_entry *entry);

/* Makes a tree of these entries, several times faster than inserting them would. It takes a node for each off the front
 * of `spares`, which is linked by `child[1]`. False means out of memory, with nothing changed. */
bool mw_tree_build(mw_tree **root, const mw_entry *entries, uint32_t count, mw_tree **spares);

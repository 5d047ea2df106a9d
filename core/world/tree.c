/* The recursion here is as deep as a tree is, which its balance limits to 2.4 times log2 of its size. */
#include "world/tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/cache.h"

/* No side of a node outweighs the other by more than DELTA times, where a weight is a size plus one. GAMMA chooses
 * between a single and a double rotation. This is the only pair of whole numbers with which both always work. */
#define DELTA 3
#define GAMMA 2

#define PREFETCHED 16

static int compare(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

int mw_entry_compare_values(const mw_entry *a, const mw_entry *b) {
    if (a->group != b->group) return compare(a->group, b->group);
    if (a->key != b->key) return compare(a->key, b->key);
    uint32_t shared = a->text_size < b->text_size ? a->text_size : b->text_size;
    int order = shared ? memcmp(a->text, b->text, shared) : 0;
    return order ? order : compare(a->text_size, b->text_size);
}

int mw_entry_compare(const mw_entry *a, const mw_entry *b) {
    int order = mw_entry_compare_values(a, b);
    return order ? order : compare(a->id, b->id);
}

uint32_t mw_tree_position(const mw_tree *tree, const mw_entry *entry) {
    uint32_t before = 0;
    while (tree) {
        bool is_after = mw_entry_compare(entry, &tree->entry) > 0;
        if (is_after) before += tree->size[0] + 1;
        tree = tree->child[is_after];
    }
    return before;
}

const mw_entry *mw_tree_at(const mw_tree *tree, uint32_t position) {
    while (position != tree->size[0]) {
        bool is_after = position > tree->size[0];
        if (is_after) position -= tree->size[0] + 1;
        tree = tree->child[is_after];
    }
    return &tree->entry;
}

/* Puts the root's child on this side in the root's place. */
static void rotate(mw_tree **root, bool side) {
    mw_tree *old = *root, *new = old->child[side];
    old->child[side] = new->child[!side];
    old->size[side] = new->size[!side];
    new->child[!side] = old;
    new->size[!side] = mw_tree_size(old);
    *root = new;
}

/* Restores the balance after this side has gained a node, or the other has lost one. */
static void rebalance(mw_tree **root, bool side) {
    mw_tree *top = *root;
    if (top->size[side] + 1 <= DELTA * (top->size[!side] + 1)) return;
    const mw_tree *heavy = top->child[side];
    if (heavy->size[!side] + 1 >= GAMMA * (heavy->size[side] + 1)) rotate(&top->child[side], !side);
    rotate(root, side);
}

void mw_tree_insert(mw_tree **root, mw_tree *node) {
    mw_tree *top = *root;
    if (!top) {
        *node = (mw_tree){.entry = node->entry};
        *root = node;
        return;
    }
    bool side = mw_entry_compare(&node->entry, &top->entry) > 0;
    mw_tree_insert(&top->child[side], node);
    top->size[side]++;
    rebalance(root, side);
}

static mw_tree *remove_first(mw_tree **root) {
    mw_tree *top = *root;
    if (!top->child[0]) {
        *root = top->child[1];
        return top;
    }
    mw_tree *first = remove_first(&top->child[0]);
    top->size[0]--;
    rebalance(root, 1);
    return first;
}

mw_tree *mw_tree_remove(mw_tree **root, const mw_entry *entry) {
    mw_tree *top = *root;
    if (top->entry.entity != entry->entity) {
        bool side = mw_entry_compare(entry, &top->entry) > 0;
        mw_tree *removed = mw_tree_remove(&top->child[side], entry);
        top->size[side]--;
        rebalance(root, !side);
        return removed;
    }
    *root = top->child[0];
    if (!top->child[1]) return top;
    mw_tree *next = remove_first(&top->child[1]);
    *next = (mw_tree){next->entry, {top->child[0], top->child[1]}, {top->size[0], top->size[1] - 1}};
    *root = next;
    rebalance(root, 0);
    return top;
}

/* Stands for an entry while they are sorted. `prefix` settles most comparisons, without a load of the entry. */
typedef struct {
    uint64_t prefix;
    const mw_entry *entry;
} sort_item;

static int compare_items(const void *first, const void *second) {
    return mw_entry_compare(((const sort_item *)first)->entry, ((const sort_item *)second)->entry);
}

/* A stable radix sort, by only those bytes in which the prefixes differ. `spare` has room for as many items. Returns
 * whichever of the two arrays holds the result. */
static sort_item *sort_by_prefix(sort_item *items, sort_item *spare, uint32_t count) {
    uint64_t differing = 0;
    for (uint32_t i = 1; i < count; i++) differing |= items[i].prefix ^ items[0].prefix;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(differing >> shift)) continue;
        uint32_t starts[UINT8_MAX + 2] = {0};
        for (uint32_t i = 0; i < count; i++) starts[(uint8_t)(items[i].prefix >> shift) + 1]++;
        for (unsigned byte = 0; byte < UINT8_MAX; byte++) starts[byte + 1] += starts[byte];
        for (uint32_t i = 0; i < count; i++) spare[starts[(uint8_t)(items[i].prefix >> shift)]++] = items[i];
        sort_item *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

/* Sorts each run of equal prefixes. Most need nothing, since a table usually lists its entities by id. */
static void sort_ties(sort_item *items, uint32_t count) {
    for (uint32_t from = 0, to = 1; from < count; from = to++) {
        bool is_sorted = true;
        for (; to < count && items[to].prefix == items[from].prefix; to++)
            is_sorted = is_sorted && compare_items(&items[to - 1], &items[to]) < 0;
        if (!is_sorted) qsort(items + from, to - from, sizeof *items, compare_items);
    }
}

/* Nodes are taken in sorted order, so that neighbours in the tree are neighbours in memory. */
static mw_tree *link_sorted(const sort_item *items, uint32_t count, mw_tree **spares) {
    if (!count) return NULL;
    /* The entries lie in no order, so those of each small subtree are fetched together. */
    for (uint32_t i = 0; count / PREFETCHED == 1 && i < count; i++) mw_prefetch(items[i].entry, sizeof(mw_entry));
    uint32_t before = count / 2, after = count - before - 1;
    mw_tree *left = link_sorted(items, before, spares), *top = *spares;
    *spares = top->child[1];
    *top = (mw_tree){*items[before].entry, {left, link_sorted(items + before + 1, after, spares)}, {before, after}};
    return top;
}

bool mw_tree_build(mw_tree **root, const mw_entry *entries, uint32_t count, mw_tree **spares) {
    sort_item *items = malloc((2 * (size_t)count + 1) * sizeof *items);
    if (!items) return false;
    for (uint32_t i = 0; i < count; i++)
        items[i] = (sort_item){entries[i].group ? UINT64_MAX : entries[i].key, &entries[i]};
    sort_item *sorted = sort_by_prefix(items, items + count, count);
    sort_ties(sorted, count);
    *root = link_sorted(sorted, count, spares);
    free(items);
    return true;
}

/* The tree's shape, and what an index costs. spec/lua/queries_property_spec.lua checks what queries return. */
#include <sodium.h>

#include "base/upkeep.h"
#include "unit.h"
#include "world/index.h"
#include "world/journal.h"

enum { SCORE = MW_FIELD_AUDIENCE + 1, TARGET };

static const mw_type reference = {.kind = MW_ENTITY, .optional = true}, number = {.kind = MW_INT};
static mw_field fields[] = {
    {"owner", 5, &reference, {{1, {0}}}},    {"parent", 6, &reference, {{1, {0}}}},
    {"audience", 8, &reference, {{1, {0}}}}, {"score", 5, &number, {{1, {0}}}, .index = true},
    {"target", 6, &reference, {{1, {0}}}},
};
static const mw_type layout = {.kind = MW_RECORD, .fields = fields, .field_count = 5};

static mw_table *open_world(mw_world *world) {
    mw_world_init(world);
    world->is_server = true;
    assert_true(mw_journal_reshape(world, mw_world_add_table(world, 1, 1), &layout, NULL, NULL));
    mw_journal_commit(world, NULL, NULL);
    return world->tables[1];
}

static void set_score(mw_world *world, mw_entity *entity, size_t score) {
    assert_true(mw_journal_write(world, entity, SCORE, (mw_bytes){&(uint8_t){(uint8_t)(score % 128)}, 1}));
}

/* Checks the sizes and the balance of every node, and returns the tree's size. */
static uint32_t check_shape(const mw_tree *tree) {
    if (!tree) return 0;
    for (int side = 0; side < 2; side++) {
        assert_int_equal(check_shape(tree->child[side]), tree->size[side]);
        assert_true(tree->size[side] + 1 <= 3 * (tree->size[!side] + 1));
    }
    return mw_tree_size(tree);
}

static void check_index(mw_world *world, mw_table *table) {
    const mw_tree *tree;
    assert_true(mw_index_open(world, table, SCORE, &tree));
    assert_int_equal(check_shape(tree), table->count);
    for (const mw_entity *entity = table->first; entity; entity = entity->next) {
        mw_entry entry = mw_entry_of_field(world, entity, SCORE);
        if (!entity->dead) assert_ptr_equal(mw_tree_at(tree, mw_tree_position(tree, &entry))->entity, entity);
    }
}

/* Every tenth round builds the index afresh between the changes and their undoing. */
TEST(an_index_stays_sorted_and_balanced_through_changes_and_undoing) {
    static mw_world world;
    mw_table *table = open_world(&world);
    uint64_t seed = 1;
    for (int round = 0; round < 400; round++) {
        for (int n = 0; n < 20; n++) {
            mw_entity *entity = mw_world_find(&world, 1 + random_below(&seed, (size_t)world.last_id + 1));
            if (!entity) assert_non_null(mw_journal_spawn(&world, table, 0, (mw_bytes){0}));
            else if (next_random(&seed) % 2) assert_true(mw_journal_despawn(&world, entity));
            else set_score(&world, entity, random_below(&seed, 128));
        }
        if (round % 10 == 0) mw_world_drop_indexes(&world, table, UINT64_MAX);
        check_index(&world, table);
        if (round % 3 == 0) mw_journal_undo(&world, 0);
        mw_journal_commit(&world, NULL, NULL);
        mw_world_reap(&world);
        check_index(&world, table);
        assert_null(world.spare_nodes);
    }
    assert_true(table->count > 1000);
    mw_world_free(&world);
}

TEST(an_index_is_built_off_the_clock_and_takes_memory_only_then) {
    static mw_world world;
    mw_table *table = open_world(&world);
    for (size_t n = 0; n < 50000; n++) set_score(&world, mw_journal_spawn(&world, table, 0, (mw_bytes){0}), n * 37);
    mw_journal_commit(&world, NULL, NULL);
    size_t bytes = world.bytes[1];
    assert_int_equal(bytes, table->count * table->first->size);

    const mw_tree *tree;
    uint64_t cpu_ns = mw_cpu_ns(), charged_ns = mw_charged_ns();
    assert_true(mw_index_open(&world, table, SCORE, &tree));
    assert_true(mw_charged_ns() - charged_ns < (mw_cpu_ns() - cpu_ns) / 2);
    assert_int_equal(world.bytes[1], bytes + table->count * sizeof(mw_tree));
    mw_world_drop_indexes(&world, table, UINT64_MAX);
    assert_int_equal(world.bytes[1], bytes);
    mw_world_free(&world);
}

TEST(a_declared_index_is_built_ahead_only_in_a_large_table) {
    static mw_world world;
    mw_table *table = open_world(&world);
    for (size_t n = 1; n < 10000; n++) set_score(&world, mw_journal_spawn(&world, table, 0, (mw_bytes){0}), n * 37);
    mw_indexes_build_declared(&world);
    assert_int_equal(table->indexed, 0);
    assert_non_null(mw_journal_spawn(&world, table, 0, (mw_bytes){0}));
    mw_journal_commit(&world, NULL, NULL);
    mw_indexes_build_declared(&world);
    assert_int_equal(table->indexed, 1 << SCORE);
    check_index(&world, table);
    mw_world_free(&world);
}

TEST(many_references_are_left_dangling_off_the_clock) {
    static mw_world world;
    mw_table *table = open_world(&world);
    for (int n = 0; n < 20000; n++)
        assert_true(mw_journal_write(&world, mw_journal_spawn(&world, table, 0, (mw_bytes){0}), TARGET, BYTES("\1")));
    mw_journal_commit(&world, NULL, NULL);
    const mw_tree *tree;
    assert_true(mw_index_open(&world, table, TARGET, &tree));

    uint64_t cpu_ns = mw_cpu_ns(), charged_ns = mw_charged_ns();
    assert_true(mw_journal_despawn(&world, mw_world_find(&world, 1)));
    assert_true(mw_charged_ns() - charged_ns < (mw_cpu_ns() - cpu_ns) / 2);
    mw_journal_commit(&world, NULL, NULL);
    assert_true(mw_index_open(&world, table, TARGET, &tree));
    mw_range dangling = mw_index_groups(tree, MW_GROUP_DANGLING, MW_GROUP_DANGLING);
    assert_int_equal(dangling.to - dangling.from, 19999);
    mw_world_free(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_index_stays_sorted_and_balanced_through_changes_and_undoing),
        cmocka_unit_test(an_index_is_built_off_the_clock_and_takes_memory_only_then),
        cmocka_unit_test(a_declared_index_is_built_ahead_only_in_a_large_table),
        cmocka_unit_test(many_references_are_left_dangling_off_the_clock),
    };
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}

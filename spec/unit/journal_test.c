#include <sodium.h>

#include "unit.h"
#include "world/journal.h"

enum { DATA = MW_FIELD_AUDIENCE + 1 };

static const mw_type reference = {.kind = MW_ENTITY, .optional = true}, text = {.kind = MW_BYTES, .size = 100};
static mw_field fields[] = {
    {"owner", 5, &reference, {{1, {0}}}},    {"parent", 6, &reference, {{1, {0}}}},
    {"audience", 8, &reference, {{1, {0}}}}, {"data", 4, &text, {{1, {0}}}},
    {"extra", 5, &text, {{1, {0}}}},
};
static const mw_type layouts[] = {
    {.kind = MW_RECORD, .fields = fields, .field_count = 4},
    {.kind = MW_RECORD, .fields = fields, .field_count = 5},
};

/* Everything that can be observed of the world. */
static mw_buf describe(const mw_world *world) {
    mw_buf out = {0};
    const mw_table *table = world->tables[1];
    mw_write_uint(&out, table->count);
    for (const mw_entity *entity = table->first; entity; entity = entity->next) {
        if (entity->dead) continue;
        mw_bytes key = mw_cell_bytes(&entity->key);
        assert_ptr_equal(mw_world_find(world, entity->id), entity);
        assert_ptr_equal(mw_world_find_key(world, table, key), entity);
        assert_int_equal(entity->parent ? entity->parent->id : 0, mw_entity_ref(entity, MW_FIELD_PARENT));
        mw_write_uint(&out, entity->id);
        for (uint32_t i = 0; i < table->layout->field_count; i++) mw_write_blob(&out, mw_entity_field(entity, i));
    }
    return out;
}

static mw_bytes random_key(uint64_t *seed, uint8_t *storage) {
    *storage = (uint8_t)(next_random(seed) % 12);
    return (mw_bytes){storage, 1};
}

static void change_at_random(mw_world *world, uint64_t *seed) {
    uint8_t keys[2], data[40] = {(uint8_t)next_random(seed)};
    mw_table *table = world->tables[1];
    mw_bytes key = random_key(seed, &keys[0]);
    mw_entity *entity = mw_world_find_key(world, table, key);
    mw_entity *other = mw_world_find_key(world, table, random_key(seed, &keys[1]));
    uint64_t choice = next_random(seed) % 10;
    mw_buf id = {0};
    if (!entity) {
        assert_non_null(mw_journal_spawn(world, table, 0, key));
    } else if (choice < 2) {
        assert_true(mw_journal_despawn(world, entity));
    } else if (choice < 5 && mw_journal_may_adopt(world, other, entity)) {
        mw_write_uint(&id, other ? other->id : 0);
        assert_true(mw_journal_write(world, entity, MW_FIELD_PARENT, mw_buf_bytes(&id)));
    } else if (choice == 5) {
        assert_true(mw_journal_reshape(world, table, &layouts[next_random(seed) % 2], NULL, NULL));
    } else {
        assert_true(mw_journal_write(world, entity, DATA, (mw_bytes){data, 1 + random_below(seed, sizeof data)}));
    }
    mw_buf_free(&id);
}

static void open_world(mw_world *world) {
    mw_world_init(world);
    world->is_server = true;
    assert_true(mw_journal_reshape(world, mw_world_add_table(world, 1, 1), &layouts[0], NULL, NULL));
    mw_journal_commit(world, NULL, NULL);
}

TEST(undo_restores_everything_at_any_mark) {
    static mw_world world;
    open_world(&world);
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        for (uint64_t n = next_random(&seed) % 4; n > 0; n--) change_at_random(&world, &seed);
        mw_buf before = describe(&world);
        size_t mark = mw_journal_mark(&world);
        for (uint64_t n = next_random(&seed) % 20; n > 0; n--) change_at_random(&world, &seed);
        mw_journal_undo(&world, mark);
        mw_journal_commit(&world, NULL, NULL);
        if (round % 3 == 0) mw_world_reap(&world);
        mw_buf after = describe(&world);
        assert_true(mw_bytes_equal(mw_buf_bytes(&before), mw_buf_bytes(&after)));
        mw_buf_free(&before);
        mw_buf_free(&after);
    }
    mw_world_free(&world);
}

/* As on a client, an id comes back, at times before its last holder is reaped. */
TEST(a_lookup_cache_finds_what_a_search_would) {
    static mw_world world;
    open_world(&world);
    enum { IDS = 4 };
    const uint64_t ids[IDS] = {1, 2, 1 + MW_FREE_COUNTS, 2 + MW_FREE_COUNTS};
    mw_lookup_cache caches[IDS] = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        uint64_t id = ids[next_random(&seed) % IDS], choice = next_random(&seed) % 4;
        mw_entity *entity = mw_world_find(&world, id);
        if (entity) assert_true(mw_journal_despawn(&world, entity));
        else assert_non_null(mw_journal_spawn(&world, world.tables[1], id, (mw_bytes){0}));
        size_t which = next_random(&seed) % IDS;
        assert_ptr_equal(mw_world_find_cached(&world, ids[which], &caches[which]),
                         mw_map_get(&world.entities, ids[which]));
        if (choice == 0) mw_journal_undo(&world, 0);
        mw_journal_commit(&world, NULL, NULL);
        if (choice == 1) mw_world_reap(&world);
    }
    mw_world_free(&world);
}

static void count_notice(void *counts, mw_change change, const mw_entity *entity, uint32_t field, mw_bytes old) {
    (void)entity, (void)field, (void)old;
    ((int *)counts)[change]++;
}

TEST(a_commit_reports_only_its_net_effect) {
    static mw_world world;
    open_world(&world);
    mw_table *table = world.tables[1];
    mw_entity *first = mw_journal_spawn(&world, table, 0, BYTES("a")),
              *second = mw_journal_spawn(&world, table, 0, BYTES("b"));
    mw_journal_commit(&world, NULL, NULL);

    int counts[3] = {0};
    table->observed = MW_ALL_CHANGES;
    mw_journal_write(&world, first, DATA, BYTES("\1x"));
    mw_journal_write(&world, first, DATA, BYTES("\1y"));
    mw_journal_write(&world, second, DATA, BYTES("\1x"));
    mw_journal_write(&world, second, DATA, BYTES("\0"));
    mw_journal_despawn(&world, mw_journal_spawn(&world, table, 0, BYTES("c")));
    mw_journal_commit(&world, count_notice, counts);
    assert_memory_equal(counts, ((int[]){0, 1, 0}), sizeof counts);
    assert_int_equal(second->changed, 0);
    mw_world_free(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(undo_restores_everything_at_any_mark),
        cmocka_unit_test(a_lookup_cache_finds_what_a_search_would),
        cmocka_unit_test(a_commit_reports_only_its_net_effect),
    };
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}

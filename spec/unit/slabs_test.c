#include <string.h>

#include "base/slabs.h"
#include "unit.h"

#define BLOCKS 20000
#define MOST_BYTES ((size_t)MW_SLAB_KINDS * MW_SLAB_STEP_BYTES)

static struct {
    uint8_t *data;
    size_t size;
} blocks[BLOCKS];

static void resize(mw_slabs *slabs, size_t index, size_t size) {
    uint8_t expected[2 * MOST_BYTES];
    size_t old_size = blocks[index].size, kept = size < old_size ? size : old_size;
    memset(expected, (uint8_t)index, sizeof expected);
    if (old_size) assert_memory_equal(blocks[index].data, expected, old_size);
    uint8_t *data = mw_slabs_resize(slabs, blocks[index].data, old_size, size);
    assert_int_equal(data != NULL, size != 0);
    assert_int_equal((uintptr_t)data % MW_SLAB_STEP_BYTES, 0);
    if (data && kept) assert_memory_equal(data, expected, kept);
    if (data) memset(data, (uint8_t)index, size);
    blocks[index].data = data;
    blocks[index].size = size;
}

TEST(blocks_keep_their_bytes_and_pages_go_back) {
    mw_slab_most_bytes = MOST_BYTES;
    mw_slabs slabs = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 5 * BLOCKS; i++) {
            size_t size = next_random(&seed) % 4 ? random_below(&seed, MOST_BYTES + 40) : 0;
            resize(&slabs, random_below(&seed, BLOCKS), size);
        }
        for (size_t i = 0; i < BLOCKS; i++) resize(&slabs, i, 0);
        for (size_t kind = 0; kind < MW_SLAB_KINDS; kind++) assert_null(slabs.open[kind]);
        assert_in_range(slabs.idle_count, 1, 64); /* of about a thousand */
    }
    mw_slabs_free(&slabs);
    assert_int_equal(slabs.idle_count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_keep_their_bytes_and_pages_go_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Growing one of the core's large containers is not charged to the callback that happens to cause it. */
#include <stdlib.h>

#include "base/limits.h"
#include "base/map.h"
#include "base/upkeep.h"
#include "base/vec.h"
#include "unit.h"

/* It only grows, and stands still except during upkeep, give or take the moment between the two readings. */
static uint64_t uncharged_ns(void) {
    uint64_t charged_ns = mw_charged_ns();
    return mw_cpu_ns() - charged_ns;
}

TEST(a_large_vector_grows_off_the_clock) {
    MW_VEC(uint8_t) bytes = {0};
    uint64_t cpu_ns = mw_cpu_ns(), before_ns = uncharged_ns();
    assert_true(MW_RESERVE(bytes, 32 * MW_MIB));
    assert_true(uncharged_ns() > before_ns + (mw_cpu_ns() - cpu_ns) / 2);
    free(bytes.items);
}

TEST(a_large_map_grows_off_the_clock) {
    mw_map map = {0};
    uint64_t key = 1;
    while (map.count < 100000 || (map.count + 1) * 4 <= map.capacity * 3) assert_true(mw_map_put(&map, key++, &map));
    size_t capacity = map.capacity;
    uint64_t cpu_ns = mw_cpu_ns(), before_ns = uncharged_ns();
    assert_true(mw_map_put(&map, key, &map) && map.capacity > capacity);
    assert_true(uncharged_ns() > before_ns + (mw_cpu_ns() - cpu_ns) / 2);
    mw_map_free(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_vector_grows_off_the_clock),
        cmocka_unit_test(a_large_map_grows_off_the_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

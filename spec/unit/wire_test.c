#include <math.h>

#include "base/limits.h"
#include "base/map.h"
#include "unit.h"
#include "wire/bits.h"
#include "wire/datagram.h"
#include "wire/sample.h"
#include "wire/type.h"

TEST(numbers_come_back_as_written) {
    uint64_t seed = 1;
    mw_buf buf = {0};
    for (int i = 0; i < 5000; i++) {
        uint64_t value = i == 0 ? UINT64_MAX : i == 1 ? 1ULL << 63 : next_random(&seed) >> (i % 64);
        mw_buf_clear(&buf);
        mw_write_uint(&buf, value);
        mw_write_int(&buf, (int64_t)value);
        mw_write_f64(&buf, (double)value / 3);
        mw_reader reader = mw_reader_of(mw_buf_bytes(&buf));
        assert_true(mw_read_uint(&reader, UINT64_MAX) == value);
        assert_true(mw_read_int(&reader) == (int64_t)value);
        assert_true(mw_read_f64(&reader) == (double)value / 3);
        assert_true(mw_reader_done(&reader));
    }
    mw_buf_free(&buf);
}

TEST(bits_come_back_as_written_wherever_they_start) {
    uint64_t seed = 2;
    mw_buf buf = {0};
    for (unsigned i = 0; i < 65 * 64; i++) {
        unsigned count = i % 65;
        uint64_t lead = count ? next_random(&seed) >> (64 - count) : 0, some = next_random(&seed) >> (i / 65);
        const int64_t differences[] = {(int64_t)some, INT64_MIN, (int64_t)~some, INT64_MAX, 0};
        mw_bits bits = {0};
        mw_buf_clear(&buf);
        mw_write_bits(&buf, &bits, lead, count);
        for (size_t k = 0; k < 5; k++) mw_write_difference(&buf, &bits, differences[k]);
        mw_write_padding(&buf, &bits);
        mw_reader reader = mw_reader_of(mw_buf_bytes(&buf));
        assert_true(mw_read_bits(&reader, &bits, count) == lead);
        for (size_t k = 0; k < 5; k++) assert_true(mw_read_difference(&reader, &bits) == differences[k]);
        mw_read_padding(&reader, &bits);
        assert_true(mw_reader_done(&reader));
    }
    mw_buf_free(&buf);
}

TEST(a_delta_has_the_bits_that_the_protocol_shows) {
    mw_buf buf = {0};
    mw_bits bits = {0};
    mw_write_bits(&buf, &bits, 1, 1);
    mw_write_difference(&buf, &bits, 1);
    mw_write_difference(&buf, &bits, -40);
    mw_write_bits(&buf, &bits, 0, 1);
    mw_write_padding(&buf, &bits);
    assert_true(mw_bytes_equal(mw_buf_bytes(&buf), BYTES("\x09\x3D\x00")));
    mw_buf_free(&buf);
}

static void write_random_sample(mw_buf *out, uint64_t *seed) {
    mw_buf_clear(out);
    mw_write_uint(out, next_random(seed) >> next_random(seed) % 64);
    mw_write_blob(out, (mw_bytes){(const uint8_t *)"\xFF\x80", random_below(seed, 3)});
    mw_write_uint(out, next_random(seed) % 2 << next_random(seed) % 64);
}

TEST(a_delta_gives_back_numbers_of_every_length) {
    const mw_type number = {.kind = MW_INT}, blob = {.kind = MW_BYTES, .size = 2};
    mw_field fields[] = {{.type = &number}, {.type = &blob}, {.type = &number}};
    const mw_type layout = {.kind = MW_RECORD, .fields = fields, .field_count = 3, .stream_mask = 7};
    mw_buf base = {0}, next = {0}, delta = {0}, read = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        write_random_sample(&base, &seed);
        write_random_sample(&next, &seed);
        mw_buf_clear(&delta);
        mw_buf_clear(&read);
        mw_sample_write_delta(&layout, mw_buf_bytes(&base), mw_buf_bytes(&next), &delta);
        mw_reader reader = mw_reader_of(mw_buf_bytes(&delta));
        mw_sample_read_delta(&layout, mw_buf_bytes(&base), &reader, &read);
        assert_true(mw_reader_done(&reader) && mw_bytes_equal(mw_buf_bytes(&read), mw_buf_bytes(&next)));
    }
    mw_buf *all[] = {&base, &next, &delta, &read};
    for (size_t i = 0; i < 4; i++) mw_buf_free(all[i]);
}

TEST(a_difference_that_is_cut_too_long_or_badly_padded_is_refused) {
    const mw_bytes bad[] = {BYTES("\x01"), BYTES("\x80"), BYTES("\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x07\0\0\0\0\0\0\0\0")};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        mw_reader reader = mw_reader_of(bad[i]);
        mw_bits bits = {0};
        mw_read_difference(&reader, &bits);
        mw_read_padding(&reader, &bits);
        assert_true(reader.failed);
    }
}

TEST(a_padded_overlong_cut_or_too_large_number_is_refused) {
    const mw_bytes bad[] = {BYTES("\x80\x00"), BYTES("\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x02"), BYTES("\x80"),
                            BYTES("")};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        mw_reader reader = mw_reader_of(bad[i]);
        assert_int_equal(mw_read_uint(&reader, UINT64_MAX), 0);
        assert_true(reader.failed);
    }
    mw_reader reader = mw_reader_of(BYTES("\x05\x06\x01"));
    assert_int_equal(mw_read_uint(&reader, 5), 5);
    assert_int_equal(mw_read_uint(&reader, 5), 0);
    assert_int_equal(mw_read_byte(&reader), 0); /* the fault sticks */
    assert_true(reader.failed);
}

TEST(only_strict_utf8_is_text) {
    assert_true(mw_bytes_are_utf8(BYTES("a\xC3\xA9\xE4\xB8\x96\xF4\x8F\xBF\xBF")));
    const mw_bytes bad[] = {BYTES("\xC0\x80"), BYTES("\xED\xA0\x80"), BYTES("\xF4\x90\x80\x80"), BYTES("\xE4\xB8"),
                            BYTES("\x80")};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) assert_false(mw_bytes_are_utf8(bad[i]));
}

TEST(a_stepped_float_reads_back_as_the_decimal_that_was_meant) {
    mw_type type = {.kind = MW_FLOAT, .bounded = true, .low = -4096, .high = 4096};
    mw_type_set_step(&type, 0.01);
    assert_int_equal(type.steps, 819200);
    mw_buf buf = {0};
    for (int hundredths = -409600; hundredths <= 409600; hundredths += 32) {
        mw_buf_clear(&buf);
        mw_type_write_float(&type, &buf, hundredths / 100.0 - (hundredths > 0 ? 0.004 : 0));
        mw_reader reader = mw_reader_of(mw_buf_bytes(&buf));
        assert_true(mw_type_read_float(&type, &reader) == hundredths / 100.0);
    }
    mw_buf_free(&buf);
}

TEST(a_ranged_float_refuses_nan_from_the_wire) {
    mw_type type = {.kind = MW_FLOAT, .bounded = true, .low = 0, .high = 1};
    mw_buf buf = {0};
    mw_write_f64(&buf, NAN);
    mw_reader reader = mw_reader_of(mw_buf_bytes(&buf));
    mw_type_check(&type, &reader, NULL);
    assert_true(reader.failed);
    mw_buf_free(&buf);
}

static bool accepts_nesting(int depth) {
    mw_buf buf = {0};
    for (int i = 1; i < depth; i++) mw_write_raw(&buf, BYTES("\x06\x01"));
    mw_write_raw(&buf, BYTES("\x06\x00"));
    for (int i = 0; i < depth; i++) mw_write_byte(&buf, MW_TAG_NIL);
    mw_reader reader = mw_reader_of(mw_buf_bytes(&buf));
    mw_value_check(&reader, NULL);
    mw_buf_free(&buf);
    return mw_reader_done(&reader);
}

TEST(a_value_nests_exactly_as_deep_as_the_limit) {
    assert_true(accepts_nesting(MW_MAX_VALUE_DEPTH));
    assert_false(accepts_nesting(MW_MAX_VALUE_DEPTH + 1));
}

TEST(the_map_agrees_with_an_array) {
    enum { KEYS = 300 };
    static int cells[KEYS];
    void *expected[KEYS] = {0};
    mw_map map = {0};
    uint64_t seed = 2;
    for (int step = 0; step < 50000; step++) {
        uint64_t key = next_random(&seed) % KEYS, probe = next_random(&seed) % KEYS;
        expected[key] = next_random(&seed) % 2 ? &cells[step % KEYS] : NULL;
        if (expected[key]) assert_true(mw_map_put(&map, key + 1, expected[key]));
        else mw_map_remove(&map, key + 1);
        assert_ptr_equal(mw_map_get(&map, probe + 1), expected[probe]);
    }
    mw_map_free(&map);
}

/* A lookup walks the run of full slots that it lands in. */
static double mean_run(const mw_map *map) {
    size_t steps = 0, run = 0;
    for (size_t i = 0; i < map->capacity; i++) steps += run = map->slots[i].key ? run + 1 : 0;
    return (double)steps / (double)map->capacity;
}

TEST(the_map_spreads_ids_and_cubes_and_the_keys_of_another_map) {
    mw_map ids = {0}, cubes = {0}, copy = {0};
    for (uint64_t i = 0; i < 40000; i++) assert_true(mw_map_put(&ids, i + 1, &ids));
    for (uint64_t i = 0; i < 1600; i++) assert_true(mw_map_put(&cubes, (i / 40 << 21 | i % 40) << 21 | 1, &cubes));
    for (size_t cursor = 0; copy.count < 4000 && mw_map_next(&ids, &cursor);)
        assert_true(mw_map_put(&copy, ids.slots[cursor - 1].key, &copy));
    mw_map *maps[] = {&ids, &cubes, &copy};
    for (size_t i = 0; i < 3; i++) {
        assert_true(mean_run(maps[i]) < 5);
        mw_map_free(maps[i]);
    }
}

TEST(an_id_comes_back_from_its_step_however_that_is_written) {
    for (uint64_t round = 0, seed = 1, previous = 0; round < 10000; round++) {
        uint64_t id = next_random(&seed) >> (1 + random_below(&seed, 63)) | 1, step = mw_id_step(previous, id);
        uint8_t looped[MW_MAX_UINT_BYTES], packed[sizeof(uint64_t)];
        size_t size = mw_put_uint(looped, step);
        mw_store_u64(packed, mw_pack_uint(step).word);
        assert_int_equal(mw_pack_uint(step).size, size <= sizeof packed ? size : 0);
        if (size <= sizeof packed) assert_memory_equal(packed, looped, size);
        mw_reader reader = mw_reader_of((mw_bytes){looped, size});
        assert_int_equal(mw_read_item_id(&reader, &previous), id);
        assert_true(mw_reader_done(&reader));
    }
}

TEST(a_step_that_leads_to_no_id_is_refused) {
    for (uint8_t step = 1; step <= 2; step++) { /* to 0, and to -1 */
        mw_reader reader = mw_reader_of((mw_bytes){&step, 1});
        mw_read_item_id(&reader, &(uint64_t){0});
        assert_true(reader.failed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_come_back_as_written),
        cmocka_unit_test(bits_come_back_as_written_wherever_they_start),
        cmocka_unit_test(a_delta_has_the_bits_that_the_protocol_shows),
        cmocka_unit_test(a_delta_gives_back_numbers_of_every_length),
        cmocka_unit_test(a_difference_that_is_cut_too_long_or_badly_padded_is_refused),
        cmocka_unit_test(a_padded_overlong_cut_or_too_large_number_is_refused),
        cmocka_unit_test(an_id_comes_back_from_its_step_however_that_is_written),
        cmocka_unit_test(a_step_that_leads_to_no_id_is_refused),
        cmocka_unit_test(only_strict_utf8_is_text),
        cmocka_unit_test(a_stepped_float_reads_back_as_the_decimal_that_was_meant),
        cmocka_unit_test(a_ranged_float_refuses_nan_from_the_wire),
        cmocka_unit_test(a_value_nests_exactly_as_deep_as_the_limit),
        cmocka_unit_test(the_map_agrees_with_an_array),
        cmocka_unit_test(the_map_spreads_ids_and_cubes_and_the_keys_of_another_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* mw_read_rows and mw_unwatch. */
#include <math.h>

#include "game.h"

static int start(void **state) {
    (void)state;
    server = mw_create();
    client = mw_create();
    OK(mw_serve(server, mw_put(with("mods", mw_new_string("spec/unit/mods")), "budget", mw_new_int(1000)), NULL));
    OK(mw_join(client, with("budget", mw_new_int(1000)), NULL));
    OK(mw_host(server, client));
    await(client, "ready");
    return 0;
}

TEST(reads_numbers_and_vectors_with_ids_and_bindings) {
    OK(mw_ctl(server, "eval yard mw.entity('Crate'):spawn { mass = 3, at = { x = 4, y = 5 } }", NULL));
    step(5);
    uint64_t entities[3] = {0}, first;
    int64_t local_ids[3] = {0};
    double numbers[9] = {0};
    OK(mw_find(client, "Crate", mw_new_string("a"), &first));
    OK(mw_bind(client, first, 77));
    mw_rows rows = {3, 3, entities, local_ids, numbers};
    OK(mw_read_rows(client, "Crate", " at  mass", false, &rows));
    assert_int_equal(rows.count, 2);
    assert_true(entities[0] == first && entities[1] > first && !entities[2]);
    assert_true(local_ids[0] == 77 && local_ids[1] == INT64_MIN);
    assert_memory_equal(numbers, ((double[]){1, 2, 10, 4, 5, 3, 0, 0, 0}), sizeof numbers);
}

TEST(counts_the_rows_that_do_not_fit_and_writes_none_of_them) {
    OK(mw_ctl(server, "eval yard for _ = 1, 999 do mw.entity('Crate'):spawn() end", NULL));
    double numbers[2] = {0, -1};
    mw_rows rows = {.capacity = 1, .width = 1, .numbers = numbers};
    OK(mw_read_rows(server, "yard.Crate", "mass", true, &rows));
    assert_true(rows.count == 1000 && numbers[0] == 10 && numbers[1] == -1);
}

TEST(gives_enums_and_references_as_numbers_and_nil_as_nan) {
    OK(mw_ctl(server, "eval yard mw.entity('Shelf'):spawn { top = mw.entity('Crate'):get 'a', kind = 'steel' }", NULL));
    step(2);
    uint64_t crate;
    double row[4];
    mw_rows rows = {.capacity = 1, .width = 4, .numbers = row};
    OK(mw_find(client, "Crate", mw_new_string("a"), &crate));
    OK(mw_read_rows(client, "Shelf", "top kind price owner", false, &rows));
    assert_true(row[0] == (double)crate && row[1] == 1 && isnan(row[2]) && isnan(row[3]));
    OK(mw_ctl(server, "eval yard mw.entity('Crate'):get('a'):despawn()", NULL));
    OK(mw_read_rows(server, "Shelf", "top kind price owner", false, &rows));
    assert_true(isnan(row[0]) && row[2] == 7);
}

TEST(smooths_as_mw_smooth_does) {
    uint64_t crate;
    double row[2];
    mw_rows rows = {.capacity = 1, .width = 2, .numbers = row};
    OK(mw_find(client, "Crate", mw_new_string("a"), &crate));
    int lagging = 0;
    for (int x = 2; x < 30; x++, step(1)) {
        mw_value *drawn, *present;
        OK(mw_input(client, "aim", with("x", mw_new_int(x))));
        OK(mw_read_rows(client, "Crate", "at", true, &rows));
        OK(mw_smooth(client, crate, "at", &drawn));
        OK(mw_read(client, crate, "at", &present));
        assert_true(row[0] == mw_to_float(mw_get(drawn, "x")));
        lagging += row[0] < mw_to_float(mw_get(present, "x"));
        mw_free(drawn);
        mw_free(present);
    }
    assert_true(lagging > 10);
}

TEST(refuses_fields_that_make_no_row) {
    char many[33 * 5 + 1] = "";
    for (size_t at = 0; at + 5 < sizeof many; at += 5) memcpy(many + at, "mass ", sizeof "mass ");
    mw_rows rows = {.width = 2, .count = 9};
    FAILS(client, mw_read_rows(client, "Crate", "at mas", false, &rows), MW_FAILED, "has no field \"mas\"");
    assert_int_equal(rows.count, 0);
    FAILS(client, mw_read_rows(client, "Crate", "at mass", false, &rows), MW_FAILED, "make 3 numbers, and not 2");
    FAILS(client, mw_read_rows(client, "Shelf", "stock", false, &rows), MW_FAILED, "use mw_read");
    FAILS(client, mw_read_rows(client, "Create", "at", false, &rows), MW_FAILED, "did you mean \"Crate\"");
    FAILS(client, mw_read_rows(client, "Crate", many, false, &rows), MW_FAILED, "at most 32 fields");
    FAILS(client, mw_read_rows(client, "Crate", "at", false, NULL), MW_MALFORMED, "NULL");
    OK(mw_read_rows(client, "Crate", many + 5, false, &(mw_rows){.width = 32}));
}

static int count_events(const char *type) {
    int count = 0;
    for (mw_value *event; (event = mw_poll(client)); mw_free(event)) count += strcmp(text_of(event, "type"), type) == 0;
    return count;
}

TEST(stops_watching_under_either_name_and_can_start_again) {
    OK(mw_watch(client, "Crate"));
    assert_int_equal(count_events("spawn"), 1);
    OK(mw_ctl(server, "eval yard mw.entity('Crate'):spawn()", NULL));
    step(2);
    OK(mw_unwatch(client, "yard.Crate"));
    OK(mw_unwatch(client, "Shelf"));
    OK(mw_ctl(server, "eval yard mw.entity('Crate'):spawn()", NULL));
    step(2);
    assert_int_equal(count_events("spawn"), 0);
    OK(mw_watch(client, "Crate"));
    assert_int_equal(count_events("spawn"), 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(reads_numbers_and_vectors_with_ids_and_bindings, start, stop),
        cmocka_unit_test_setup_teardown(counts_the_rows_that_do_not_fit_and_writes_none_of_them, start, stop),
        cmocka_unit_test_setup_teardown(gives_enums_and_references_as_numbers_and_nil_as_nan, start, stop),
        cmocka_unit_test_setup_teardown(smooths_as_mw_smooth_does, start, stop),
        cmocka_unit_test_setup_teardown(refuses_fields_that_make_no_row, start, stop),
        cmocka_unit_test_setup_teardown(stops_watching_under_either_name_and_can_start_again, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

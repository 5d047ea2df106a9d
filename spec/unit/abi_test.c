/* What programs built against a release rely on. A row here never changes, and new ones go at the end. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "moonwire.h"
#include "unit.h"

/* clang-format off */
#define FUNCTIONS(X) \
    X(library_version, mw_version, const char *, void) \
    X(new_bool, mw_new_bool, mw_value *, int) \
    X(new_int, mw_new_int, mw_value *, int64_t) \
    X(new_float, mw_new_float, mw_value *, double) \
    X(new_string, mw_new_string, mw_value *, const char *) \
    X(new_bytes, mw_new_bytes, mw_value *, const void *, size_t) \
    X(new_entity, mw_new_entity, mw_value *, uint64_t) \
    X(new_player, mw_new_player, mw_value *, uint64_t) \
    X(new_table, mw_new_table, mw_value *, void) \
    X(new_secret, mw_new_secret, mw_value *, void) \
    X(copy, mw_copy, mw_value *, const mw_value *) \
    X(free_value, mw_free, void, mw_value *) \
    X(put, mw_put, mw_value *, mw_value *, const char *, mw_value *) \
    X(append, mw_append, mw_value *, mw_value *, mw_value *) \
    X(type_of, mw_type_of, mw_value_type, const mw_value *) \
    X(to_bool, mw_to_bool, int, const mw_value *) \
    X(to_int, mw_to_int, int64_t, const mw_value *) \
    X(to_float, mw_to_float, double, const mw_value *) \
    X(to_string, mw_to_string, const char *, const mw_value *, size_t *) \
    X(to_id, mw_to_id, uint64_t, const mw_value *) \
    X(get, mw_get, const mw_value *, const mw_value *, const char *) \
    X(count, mw_count, size_t, const mw_value *) \
    X(at, mw_at, const mw_value *, const mw_value *, size_t) \
    X(key_at, mw_key_at, const mw_value *, const mw_value *, size_t) \
    X(value_at, mw_value_at, const mw_value *, const mw_value *, size_t) \
    X(create, mw_create, mw_node *, void) \
    X(destroy, mw_destroy, void, mw_node *) \
    X(error, mw_error, const char *, const mw_node *) \
    X(serve, mw_serve, mw_result, mw_node *, mw_value *, mw_value **) \
    X(join, mw_join, mw_result, mw_node *, mw_value *, mw_value **) \
    X(pair, mw_pair, mw_result, mw_node *, mw_node *, uint64_t) \
    X(host, mw_host, mw_result, mw_node *, mw_node *) \
    X(update, mw_update, uint64_t, mw_node *, uint64_t) \
    X(poll, mw_poll, mw_value *, mw_node *) \
    X(stop, mw_stop, mw_result, mw_node *, const char *) \
    X(is_connected, mw_is_connected, int, const mw_node *) \
    X(use_watchdog, mw_use_watchdog, void, mw_node *) \
    X(interrupt, mw_interrupt, void, mw_node *) \
    X(request, mw_request, mw_result, mw_node *, const char *, mw_value *, uint64_t *) \
    X(hold, mw_hold, mw_result, mw_node *, const char *, mw_value *, int, uint64_t *) \
    X(input, mw_input, mw_result, mw_node *, const char *, mw_value *) \
    X(say, mw_say, mw_result, mw_node *, const char *) \
    X(entities, mw_entities, mw_result, mw_node *, const char *, mw_value **) \
    X(find, mw_find, mw_result, mw_node *, const char *, mw_value *, uint64_t *) \
    X(read, mw_read, mw_result, mw_node *, uint64_t, const char *, mw_value **) \
    X(watch, mw_watch, mw_result, mw_node *, const char *) \
    X(players, mw_players, mw_result, mw_node *, mw_value **) \
    X(bind, mw_bind, mw_result, mw_node *, uint64_t, int64_t) \
    X(unbind, mw_unbind, mw_result, mw_node *, uint64_t) \
    X(bound, mw_bound, mw_result, mw_node *, const char *, int64_t, uint64_t *) \
    X(local_id, mw_local_id, mw_result, mw_node *, uint64_t, int64_t *) \
    X(screen, mw_screen, mw_result, mw_node *, mw_value **) \
    X(act, mw_act, mw_result, mw_node *, int64_t, int64_t, mw_value *, mw_value *) \
    X(register_function, mw_register, mw_result, mw_node *, const char *, mw_game_fn, void *) \
    X(emit, mw_emit, mw_result, mw_node *, const char *, mw_value *) \
    X(reload, mw_reload, mw_result, mw_node *, const char *) \
    X(ctl, mw_ctl, mw_result, mw_node *, const char *, mw_value **) \
    X(speak, mw_speak, mw_result, mw_node *, const int16_t *, size_t, double) \
    X(stop_speaking, mw_stop_speaking, mw_result, mw_node *) \
    X(hear, mw_hear, mw_result, mw_node *, int16_t *, size_t) \
    X(mute, mw_mute, mw_result, mw_node *, uint64_t, int) \
    X(submit, mw_submit, mw_result, mw_node *, int64_t, int64_t, const char *) \
    X(key, mw_key, mw_result, mw_node *, const char *, int) \
    X(pointer, mw_pointer, mw_result, mw_node *, int64_t, const char *, double, double, int) \
    X(smooth, mw_smooth, mw_result, mw_node *, uint64_t, const char *, mw_value **) \
    X(now, mw_now, double, const mw_node *) \
    X(inputs_due, mw_inputs_due, mw_result, mw_node *, const char *, uint64_t *) \
    X(unwatch, mw_unwatch, mw_result, mw_node *, const char *) \
    X(read_rows, mw_read_rows, mw_result, mw_node *, const char *, const char *, int, mw_rows *)
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses): these are types */
#define CHECK(member, symbol, result, ...) \
    _Static_assert(_Generic(&symbol, result(*)(__VA_ARGS__) : 1, default : 0), #symbol); \
    _Static_assert(_Generic(api->member, result(*)(__VA_ARGS__) : 1, default : 0), #member); \
    assert_int_equal(offsetof(mw_api, member), offset); \
    assert_true(api->member == symbol); \
    offset += sizeof api->member;
/* NOLINTEND(bugprone-macro-parentheses) */
#define NAME(member, symbol, ...) #symbol,

_Static_assert(_Generic((mw_game_fn)0, mw_result (*)(void *, const mw_value *, mw_value **) : 1, default : 0), "");
_Static_assert(MW_OK == 0 && MW_NO_MEMORY == 1 && MW_MALFORMED == 2 && MW_FAILED == 3, "");
_Static_assert(MW_NOT_FOUND == 4 && MW_BUSY == 5, "");
_Static_assert(MW_IS_NIL == 0 && MW_IS_BOOL == 1 && MW_IS_INT == 2 && MW_IS_FLOAT == 3 && MW_IS_STRING == 4, "");
_Static_assert(MW_IS_TABLE == 5 && MW_IS_ENTITY == 6 && MW_IS_PLAYER == 7, "");
_Static_assert(MW_VOICE_RATE == 48000, "");

static void keeps_the_layout_of_its_table(void **state) { /* NOLINT(readability-function-size) */
    (void)state;
    const mw_api *api = mw_get_api(1);
    size_t offset = 2 * sizeof(uint32_t);
    assert_int_equal(offsetof(mw_api, size), sizeof(uint32_t));
    FUNCTIONS(CHECK)
    assert_int_equal(api->size, offset);
    assert_null(mw_get_api(api->version + 1));
}

static void exports_these_symbols_and_no_other(void **state) {
    (void)state;
    static const char *const names[] = {FUNCTIONS(NAME) "mw_get_api"};
    size_t count = sizeof names / sizeof *names, found = 0;
    FILE *symbols = popen("nm -D --defined-only --format=just-symbols " LIBRARY, "r"); /* NOLINT(cert-env33-c) */
    assert_non_null(symbols);
    for (char name[256]; fscanf(symbols, "%255s", name) == 1; found++) {
        size_t index = 0;
        while (index < count && strcmp(names[index], name) != 0) index++;
        if (index == count) fail_msg("%s is exported", name);
    }
    assert_int_equal(pclose(symbols), 0);
    assert_int_equal(found, count);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_the_layout_of_its_table),
                                       cmocka_unit_test(exports_these_symbols_and_no_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

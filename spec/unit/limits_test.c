/* The limits that are too large to reach through a node. */
#include "base/reserve.h"
#include "peer/roster.h"
#include "unit.h"

/* Distinct types and message layouts since the node started */
TEST(a_catalog_takes_65535_types_and_as_many_messages) {
    mw_catalog catalog = {0};
    for (uint32_t id = 1; id <= 65536; id++) {
        assert_int_equal(mw_catalog_add_type(&catalog) != NULL, id <= 65535);
        assert_int_equal(mw_catalog_add_message(&catalog, id, "m") != NULL, id <= 65535);
    }
    mw_catalog_free(&catalog);
}

/* Players that a client is told of in one connection */
TEST(a_client_keeps_a_million_players_and_then_only_those_who_come_online) {
    mw_roster roster = {0};
    for (uint32_t id = 1; id <= 1000001; id++) assert_true(mw_roster_apply(&roster, id, BYTES("Ada"), MW_ABSENT));
    assert_true(mw_roster_has(&roster, 1000000));
    assert_false(mw_roster_has(&roster, 1000001));
    for (uint32_t id = 1000001; id <= 2000001; id++)
        assert_int_equal(mw_roster_apply(&roster, id, BYTES("Ada"), MW_JOINED), id <= 2000000);
    mw_roster_free(&roster);
}

static const char *name_anyone(void *context, uint32_t id) {
    (void)context, (void)id;
    return "Ada";
}

static bool is_sent(const mw_roster *roster, mw_peer *peer, uint32_t id) {
    mw_buf value = {0}, out = {0};
    mw_write_uint(&value, id);
    assert_true(mw_roster_introduce(roster, peer, &(mw_type){.kind = MW_PLAYER}, mw_buf_bytes(&value), &out));
    bool sent = out.size > 0;
    mw_buf_free(&value);
    mw_buf_free(&out);
    return sent;
}

/* Absent players that a server remembers having sent to a client */
TEST(a_server_sends_a_name_again_after_16384_others) {
    mw_roster roster = {.accounts = 20000, .find_name = name_anyone};
    mw_peer peer = {0};
    for (uint32_t id = 1; id <= 16384; id++) assert_true(is_sent(&roster, &peer, id));
    assert_false(is_sent(&roster, &peer, 1));
    assert_true(is_sent(&roster, &peer, 16385));
    assert_true(is_sent(&roster, &peer, 1));
    mw_map_free(&peer.introduced);
}

/* Memory for Moonwire's own Lua after `malloc` fails */
TEST(the_reserve_lends_one_mebibyte_and_again_what_comes_back) {
    mw_reserve reserve = {0};
    assert_true(mw_reserve_open(&reserve));
    void *block = NULL;
    for (int i = 0; i < 1024; i++) {
        block = mw_reserve_take(&reserve, 1024);
        assert_true(mw_reserve_owns(&reserve, block));
    }
    assert_null(mw_reserve_take(&reserve, 1));
    mw_reserve_give_back(&reserve, block, 1024);
    assert_ptr_equal(mw_reserve_take(&reserve, 1000), block);
    mw_reserve_close(&reserve);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_catalog_takes_65535_types_and_as_many_messages),
        cmocka_unit_test(a_client_keeps_a_million_players_and_then_only_those_who_come_online),
        cmocka_unit_test(a_server_sends_a_name_again_after_16384_others),
        cmocka_unit_test(the_reserve_lends_one_mebibyte_and_again_what_comes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The option `reconnect`, over loopback. spec/dotnet has a fleet's moves. */
#include <stdio.h>
#include <unistd.h>

#include "game.h"

#define PATIENCE_TICKS 10000
#define TICK_US 3000 /* sockets keep real time, so the nodes' clock may not run too far ahead of it */

static char address[80], secret[65], story[1000];
static int inspected;

static void serve(const char *key) {
    mw_value *info, *options = mw_put(with("mods", mw_new_string("spec/unit/mods")), "budget", mw_new_int(1000));
    mw_put(mw_put(options, "listen", mw_new_string(address)), "secret", mw_new_string(key));
    server = mw_create();
    OK(mw_serve(server, options, &info));
    (void)snprintf(address, sizeof address, "%s", text_of(info, "address"));
    mw_free(info);
}

static void crash(void) {
    mw_destroy(server);
    server = NULL;
}

static void shut_down(void) {
    OK(mw_stop(server, NULL));
    for (; mw_is_connected(server); usleep(TICK_US)) step(1);
    crash();
}

/* Steps until an event of this type. Returns the events on the way, each with any reason or local id. */
static const char *story_until(const char *type, int most_ticks) {
    size_t used = 0;
    for (int ticks = 0; ticks < most_ticks; ticks++, step(1), usleep(TICK_US)) {
        for (mw_value *event; (event = mw_poll(client));) {
            const char *kind = text_of(event, "type"), *reason = text_of(event, "reason");
            if (mw_get(event, "denial")) reason = text_of(mw_get(event, "denial"), "reason");
            if (mw_get(event, "local_id")) reason = "bound";
            bool is_last = strcmp(kind, type) == 0;
            if (!strstr("progress log print", kind) && used < sizeof story - 50)
                used +=
                    (size_t)snprintf(story + used, sizeof story - used, "%s%s%s ", kind, *reason ? ":" : "", reason);
            mw_free(event);
            if (is_last) return story;
        }
    }
    fail_msg("no %s came after: %s", type, story);
    return NULL;
}

static mw_result inspect(void *user, const mw_value *arguments, mw_value **result) {
    (void)user, (void)arguments;
    inspected++;
    *result = mw_new_table();
    return MW_OK;
}

static uint64_t find_crate(void) {
    uint64_t crate;
    OK(mw_find(client, "Crate", mw_new_string("a"), &crate));
    return crate;
}

static int start(void **state) {
    (void)state;
    mw_value *key = mw_new_secret();
    (void)snprintf(secret, sizeof secret, "%s", mw_to_string(key, NULL));
    mw_free(key);
    (void)snprintf(address, sizeof address, "127.0.0.1:0");
    serve(secret);
    client = mw_create();
    OK(mw_register(client, "inspect", inspect, NULL));
    OK(mw_watch(client, "Crate"));
    mw_value *options = mw_put(with("address", mw_new_string(address)), "reconnect", mw_new_bool(true));
    OK(mw_join(client, mw_put(options, "budget", mw_new_int(1000)), NULL));
    story_until("ready", PATIENCE_TICKS);
    return 0;
}

static void read_account(char account[65]) {
    mw_value *answer;
    OK(mw_ctl(server, "eval yard mw.players()[1].account", &answer));
    (void)snprintf(account, 65, "%s", text_of(answer, "text"));
    mw_free(answer);
}

TEST(comes_back_as_the_same_account_with_its_watches_and_functions) {
    char before[65], after[65];
    uint64_t first_token, later_token;
    read_account(before);
    OK(mw_bind(client, find_crate(), 5));
    shut_down();
    OK(mw_hold(client, "lean", NULL, true, &first_token));
    assert_string_equal(story_until("answer", PATIENCE_TICKS), "reconnecting:stopped answer:offline ");
    assert_true(mw_is_connected(client) && find_crate());

    serve(secret);
    assert_string_equal(story_until("ready", PATIENCE_TICKS), "despawn:bound spawn connected ready ");
    read_account(after);
    assert_string_equal(before, after);
    OK(mw_hold(client, "lean", NULL, true, &later_token));
    assert_true(later_token > first_token);
    assert_string_equal(story_until("answer", PATIENCE_TICKS), "answer:busy ");
    inspected = 0;
    OK(mw_emit(client, "poke", with("crate", mw_new_entity(find_crate()))));
    assert_int_equal(inspected, 2);

    crash();
    serve(secret);
    assert_string_equal(story_until("ready", PATIENCE_TICKS), "reconnecting:reset despawn spawn connected ready ");
}

TEST(does_not_come_back_after_a_kick) {
    OK(mw_ctl(server, "kick Player", NULL));
    assert_string_equal(story_until("closed", PATIENCE_TICKS), "closed:kicked ");
    step(100);
    assert_false(mw_is_connected(client));
}

TEST(refuses_a_server_that_comes_back_with_another_key) {
    shut_down();
    serve(NULL);
    assert_string_equal(story_until("closed", PATIENCE_TICKS), "reconnecting:stopped closed:key ");
}

TEST(stops_trying_when_the_game_stops) {
    shut_down();
    story_until("reconnecting", PATIENCE_TICKS);
    step(30);
    OK(mw_stop(client, NULL));
    assert_string_equal(story_until("closed", 1), "closed:quit ");
    serve(secret);
    step(100);
    assert_false(mw_is_connected(client));
    assert_null(mw_poll(client));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(comes_back_as_the_same_account_with_its_watches_and_functions, start, stop),
        cmocka_unit_test_setup_teardown(does_not_come_back_after_a_kick, start, stop),
        cmocka_unit_test_setup_teardown(refuses_a_server_that_comes_back_with_another_key, start, stop),
        cmocka_unit_test_setup_teardown(stops_trying_when_the_game_stops, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

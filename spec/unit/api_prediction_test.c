/* A game that draws and steers through moonwire.h alone, with a round trip of 150 ms to a server of 30 ticks a second.
 */
#include <math.h>
#include <string.h>

#include "moonwire.h"
#include "unit.h"

#define OK(call) assert_int_equal(call, MW_OK)
#define FAILS(node, call, result, part) (assert_int_equal(call, result), assert_says(mw_error(node), part))
#define MS 1000000ULL

typedef mw_result reader(mw_node *node, uint64_t entity, const char *field, mw_value **value);

typedef struct {
    int sounds, questions;
} calls;

static mw_node *server, *client;
static uint64_t now_ns, own, other;
static calls on_server, on_client;

static void assert_says(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("\"%s\" does not say \"%s\"", text, part);
}

static mw_value *with(const char *key, mw_value *value) {
    return mw_put(mw_new_table(), key, value);
}

/* The server is updated in every millisecond, and the client at the end. */
static void frame(int ms) {
    while (ms--) mw_update(server, now_ns += MS);
    mw_update(client, now_ns);
}

/* Polls all of the client's events, and returns how many have this type. */
static int count_events(const char *type) {
    int count = 0;
    for (mw_value *event; (event = mw_poll(client)); mw_free(event)) {
        if (strcmp(mw_to_string(mw_get(event, "level"), NULL), "error") == 0)
            fail_msg("%s", mw_to_string(mw_get(event, "text"), NULL));
        count += strcmp(mw_to_string(mw_get(event, "type"), NULL), type) == 0;
    }
    return count;
}

/* Plays for a second, polling in each frame, and returns how many events had this type. */
static int play(const char *type) {
    int count = 0;
    for (int i = 0; i < 100; i++) {
        frame(10);
        count += count_events(type);
    }
    return count;
}

/* A number, or the x of a vector. */
static double number(reader *read, mw_node *node, uint64_t entity, const char *field) {
    mw_value *value;
    OK(read(node, entity, field, &value));
    assert_non_null(value);
    double result = mw_to_float(mw_type_of(value) == MW_IS_TABLE ? mw_get(value, "x") : value);
    mw_free(value);
    return result;
}

static int64_t corrections(void) {
    mw_value *screen;
    OK(mw_screen(client, &screen));
    assert_int_equal(mw_type_of(mw_get(screen, "corrections")), MW_IS_INT);
    int64_t count = mw_to_int(mw_get(screen, "corrections"));
    mw_free(screen);
    return count;
}

static void roll(double by) {
    OK(mw_input(client, "roll", with("by", mw_new_float(by))));
}

static mw_result sound(void *counts, const mw_value *arguments, mw_value **result) {
    (void)arguments, (void)result;
    ((calls *)counts)->sounds++;
    return MW_OK;
}

static mw_result ground(void *counts, const mw_value *arguments, mw_value **result) {
    ((calls *)counts)->questions++;
    *result = mw_new_int(mw_to_int(mw_at(arguments, 0)) + 10);
    return MW_OK;
}

static mw_node *create(calls *counts) {
    mw_node *node = mw_create();
    *counts = (calls){0};
    OK(mw_register(node, "sound", sound, counts));
    OK(mw_register(node, "ground", ground, counts));
    return node;
}

static int start(void **state) {
    (void)state;
    server = create(&on_server);
    client = create(&on_client);
    mw_value *options = with("mods", mw_new_string("spec/unit/predicted_mods"));
    OK(mw_serve(server, mw_put(options, "budget", mw_new_int(1000)), NULL));
    OK(mw_join(client, with("budget", mw_new_int(1000)), NULL));
    FAILS(client, mw_inputs_due(client, "roll", NULL), MW_FAILED, "ready");
    assert_true(mw_now(client) == 0);
    OK(mw_pair(server, client, 75 * MS));
    assert_int_equal(play("ready") + play("ready") + play("ready"), 1);
    OK(mw_find(client, "Cart", mw_new_string("own"), &own));
    OK(mw_find(client, "Cart", mw_new_string("other"), &other));
    return 0;
}

static int stop(void **state) {
    (void)state;
    mw_destroy(client);
    mw_destroy(server);
    return 0;
}

TEST(shows_an_input_at_once_and_reports_it_once) {
    OK(mw_watch(client, "Cart"));
    OK(mw_ctl(server, "eval track mw.entity('Cart'):get('other'):despawn()", NULL));
    play("change");
    roll(2);
    assert_true(number(mw_read, client, own, "at") == 2 && number(mw_read, server, own, "at") == 0);
    assert_int_equal(count_events("change"), 1);
    assert_int_equal(play("change"), 0);
    assert_true(number(mw_read, client, own, "at") == 2 && number(mw_read, server, own, "at") == 2);
    assert_int_equal(corrections(), 0);
}

TEST(keeps_the_binding_of_a_provisional_entity) {
    mw_value *flags;
    uint64_t bound;
    OK(mw_watch(client, "Flag"));
    OK(mw_request(client, "plant", NULL, NULL));
    OK(mw_entities(client, "Flag", &flags));
    uint64_t flag = mw_to_id(mw_at(flags, 0));
    mw_free(flags);
    OK(mw_bind(client, flag, 7));
    assert_int_equal(count_events("spawn"), 1);
    assert_int_equal(mw_read(server, flag, "height", NULL), MW_NOT_FOUND);
    int events = 0;
    for (int i = 0; i < 100; i++) {
        frame(10);
        for (mw_value *event; (event = mw_poll(client)); mw_free(event)) events += mw_get(event, "entity") != NULL;
        OK(mw_bound(client, "Flag", 7, &bound));
        assert_int_equal(bound, flag);
    }
    assert_true(events == 0 && number(mw_read, server, flag, "height") == 3);
}

TEST(calls_the_game_once_for_all_runs_of_a_handler) {
    OK(mw_request(client, "ring", NULL, NULL));
    for (int i = 0; i < 100; i++, frame(10)) assert_true(number(mw_read, client, own, "bell") == 10);
    assert_true(on_client.sounds == 1 && on_client.questions == 1 && on_server.sounds == 1);
    assert_int_equal(corrections(), 0);
}

TEST(asks_the_game_again_when_a_rerun_has_another_question) {
    OK(mw_ctl(server, "eval track mw.entity('Cart'):get('own').steps = 5", NULL));
    frame(20);
    OK(mw_request(client, "ring", NULL, NULL));
    assert_true(number(mw_read, client, own, "bell") == 10);
    for (int i = 0; i < 11; i++) frame(10);
    assert_true(count_events("answer") == 0 && number(mw_read, client, own, "bell") == 15);
    assert_int_equal(play("answer"), 1);
    assert_true(on_client.sounds == 1 && on_client.questions == 2);
    assert_int_equal(corrections(), 1);
}

TEST(sends_one_input_for_each_tick_at_any_frame_rate) {
    static const struct {
        int frame_ms;
        uint64_t least, most;
    } games[] = {{50, 1, 2}, {7, 0, 1}};
    int sent = 0;
    for (size_t game = 0; game < 2; game++) {
        int before = sent;
        for (int ms = 0; ms < 7000; ms += games[game].frame_ms) {
            uint64_t due;
            frame(games[game].frame_ms);
            OK(mw_inputs_due(client, "roll", &due));
            assert_in_range(due, ms ? games[game].least : 0, games[game].most);
            for (; due; due--, sent++) roll(0.5);
            OK(mw_inputs_due(client, "roll", &due));
            assert_true(due == 0 && number(mw_read, client, own, "steps") == sent);
        }
        assert_in_range(sent - before, 205, 211);
    }
    play("");
    assert_true(number(mw_read, server, own, "steps") == sent);
    assert_int_equal(corrections(), 0);
}

TEST(draws_others_evenly_and_a_little_in_the_past) {
    double drawn = 0;
    for (int i = 0; i < 400; i++) {
        frame(5);
        double previous = drawn;
        drawn = number(mw_smooth, client, other, "at");
        if (i < 200) continue;
        assert_true(fabs(drawn - previous - 3 * 0.005) < 0.005);
        assert_true(drawn < number(mw_read, client, other, "at") && drawn > number(mw_read, client, other, "at") - 0.5);
        assert_true(number(mw_smooth, server, other, "at") == number(mw_read, server, other, "at"));
    }
}

TEST(draws_part_of_its_own_move_in_the_same_frame) {
    assert_true(number(mw_smooth, client, own, "at") == 0 && number(mw_smooth, client, own, "steps") == 0);
    frame(10);
    roll(3);
    double at = number(mw_smooth, client, own, "at"), steps = number(mw_smooth, client, own, "steps");
    assert_true(at > 0 && at < 3 && steps > 0 && steps < 1);
    frame(40);
    assert_true(number(mw_smooth, client, own, "at") == 3);
}

TEST(tells_the_game_time) {
    mw_value *answer;
    OK(mw_ctl(server, "eval track mw.now()", &answer));
    assert_true(mw_now(server) > 2.9 && fabs(mw_now(server) - mw_to_float(mw_at(mw_get(answer, "values"), 0))) < 1e-6);
    mw_free(answer);
    assert_true(fabs(mw_now(client) - mw_now(server)) < 0.05);
    double before = mw_now(client);
    frame(5);
    assert_true(fabs(mw_now(client) - before - 0.005) < 0.001);
    assert_true(mw_now(NULL) == 0);
}

TEST(says_what_cannot_be_smoothed_or_paced) {
    FAILS(client, mw_smooth(client, own, "name", NULL), MW_FAILED, "a number or a vector, and \"name\" is neither");
    FAILS(server, mw_smooth(server, own, "key", NULL), MW_FAILED, "\"key\" is neither");
    FAILS(client, mw_smooth(client, own, "stepz", NULL), MW_FAILED, "steps");
    FAILS(client, mw_smooth(client, own, NULL, NULL), MW_FAILED, "NULL");
    FAILS(client, mw_smooth(client, 999999, "at", NULL), MW_NOT_FOUND, "no entity");
    assert_int_equal(mw_smooth(NULL, own, "at", NULL), MW_MALFORMED);
    FAILS(client, mw_inputs_due(client, "aim", NULL), MW_FAILED, "\"aim\" is no predicted input");
    FAILS(client, mw_inputs_due(client, "ring", NULL), MW_FAILED, "\"ring\" is no predicted input");
    FAILS(server, mw_inputs_due(server, "roll", NULL), MW_FAILED, "only works on a client");
}

#define IN_A_GAME(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_A_GAME(shows_an_input_at_once_and_reports_it_once),
        IN_A_GAME(keeps_the_binding_of_a_provisional_entity),
        IN_A_GAME(calls_the_game_once_for_all_runs_of_a_handler),
        IN_A_GAME(asks_the_game_again_when_a_rerun_has_another_question),
        IN_A_GAME(sends_one_input_for_each_tick_at_any_frame_rate),
        IN_A_GAME(draws_others_evenly_and_a_little_in_the_past),
        IN_A_GAME(draws_part_of_its_own_move_in_the_same_frame),
        IN_A_GAME(tells_the_game_time),
        IN_A_GAME(says_what_cannot_be_smoothed_or_paced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

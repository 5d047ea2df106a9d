/* The functions of moonwire.h that take and give sound. They are called many times a second, so they use the client's
 * capture and mixer directly. */
#include <string.h>

#include "api/game.h"
#include "client/state.h"

static mw_client *client_of(const mw_node *node) {
    return mw_client_of(&node->core->script);
}

static mw_result require_voice(mw_node *node) {
    if (!node) return MW_MALFORMED;
    if (node->in_game_function) return mw_fail_plainly(node, MW_BUSY);
    if (!node->core->state.time.tick_hz || node->core->state.hub.is_server)
        return mw_fail(node, MW_FAILED, "this only works on a client");
    const char *problem = client_of(node)->has_codec ? NULL : mw_codec_problem();
    client_of(node)->has_codec = !problem;
    return problem ? mw_fail(node, MW_FAILED, "%s", problem) : MW_OK;
}

static mw_result require_samples(mw_node *node, const int16_t *samples, size_t count) {
    return node && count && !samples ? mw_fail(node, MW_MALFORMED, "the samples are NULL") : require_voice(node);
}

mw_result mw_speak(mw_node *node, const int16_t *samples, size_t count, double threshold) {
    mw_result result = require_samples(node, samples, count);
    if (result != MW_OK) return result;
    if (!(threshold >= 0 && threshold <= 1))
        return mw_fail(node, MW_FAILED, "the threshold must be from 0 to 1, not %g", threshold);
    mw_capture *capture = &client_of(node)->capture;
    capture->threshold = threshold;
    if (!count || mw_capture_write(capture, samples, count, node->core->state.time.real_s)) return MW_OK;
    return mw_fail_plainly(node, MW_NO_MEMORY);
}

mw_result mw_stop_speaking(mw_node *node) {
    mw_result result = require_voice(node);
    if (result == MW_OK) mw_capture_end(&client_of(node)->capture);
    return result;
}

mw_result mw_hear(mw_node *node, int16_t *samples, size_t count) {
    mw_result result = require_samples(node, samples, count);
    if (result == MW_OK && !mw_mixer_read(&client_of(node)->mixer, samples, count, node->core->state.time.real_s))
        result = mw_fail_plainly(node, MW_NO_MEMORY);
    if (result != MW_OK && samples) memset(samples, 0, count * sizeof *samples);
    return result;
}

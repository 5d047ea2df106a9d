#include "api/game.h"

#include <stdarg.h>
#include <stdio.h>

#include "api/tree.h"

const char *mw_error(const mw_node *node) {
    if (!node) return "the node is NULL";
    return node->error.failed ? "not enough memory" : node->error.size ? (const char *)node->error.data : "";
}

mw_result mw_fail(mw_node *node, mw_result result, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    mw_buf_clear(&node->error);
    char *text = (char *)mw_buf_extend(&node->error, size);
    va_start(arguments, format);
    if (text) (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return result;
}

mw_result mw_fail_plainly(mw_node *node, mw_result result) {
    static const char *const messages[] = {
        [MW_NO_MEMORY] = "not enough memory",
        [MW_MALFORMED] = "a value has an id of 0, a NULL key or item, a part in what is no table, or over 32 levels",
        [MW_BUSY] = "a game's function may only read and bind entities",
    };
    return node ? mw_fail(node, result, "%s", messages[result]) : result;
}

mw_result mw_game_call(mw_node *node, const char *name, mw_call_kind kind, mw_value **arguments, size_t count,
                       mw_value **out) {
    mw_result result = !node ? MW_MALFORMED : node->in_game_function && kind == MW_ACTS ? MW_BUSY : MW_OK;
    mw_buf encoded = {0}, answer = {0};
    mw_value_write_string(&encoded, mw_bytes_of(name));
    for (size_t i = 0; i < count; i++) {
        if (result == MW_OK) result = mw_tree_encode(arguments[i], &encoded);
        mw_free(arguments[i]);
    }
    if (result == MW_OK)
        result = encoded.failed ? MW_NO_MEMORY : mw_node_call(node, "game", mw_buf_bytes(&encoded), &answer);
    mw_value *results = result == MW_OK ? mw_tree_decode(mw_buf_bytes(&answer)) : NULL;
    if (results) result = results->failure;

    if (result == MW_FAILED) mw_fail(node, result, "%.*s", (int)answer.size, (const char *)answer.data);
    else if (result != MW_OK) mw_fail_plainly(node, result);
    else if (mw_at(results, 1)) result = mw_fail(node, MW_NOT_FOUND, "%s", mw_to_string(mw_at(results, 1), NULL));
    if (out) *out = result == MW_OK ? mw_tree_take(results, 0) : NULL;
    mw_free(results);
    mw_buf_free(&encoded);
    mw_buf_free(&answer);
    return result;
}

mw_result mw_game_call_for_number(mw_node *node, const char *name, mw_call_kind kind, mw_value **arguments,
                                  size_t count, uint64_t *out) {
    mw_value *value;
    mw_result result = mw_game_call(node, name, kind, arguments, count, &value);
    if (out) *out = value ? (uint64_t)value->integer : 0;
    mw_free(value);
    return result;
}

#include "peer/inputs.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

mw_waiting_input mw_inputs_take(mw_inputs *inputs, size_t index) {
    mw_waiting_input *items = inputs->waiting.items, taken = items[index];
    memmove(&items[index], &items[index + 1], (--inputs->waiting.count - index) * sizeof *items);
    return taken;
}

static void remove_at(mw_inputs *inputs, size_t index) {
    mw_waiting_input taken = mw_inputs_take(inputs, index);
    mw_cell_free(&taken.fields);
}

bool mw_inputs_put(mw_inputs *inputs, uint64_t serial, mw_message *message, mw_bytes fields) {
    mw_waiting_input input = {serial, message, mw_message_subject(message, fields)};
    inputs->serial = serial;
    inputs->news = true;
    for (size_t i = 0; i < inputs->waiting.count; i++) {
        const mw_waiting_input *other = &inputs->waiting.items[i];
        if (other->message == message && other->subject == input.subject) remove_at(inputs, i);
    }
    size_t count = inputs->waiting.count;
    if (count == MW_MAX_INPUTS || !MW_RESERVE(inputs->waiting, count + 1) || !mw_cell_init(&input.fields, fields))
        return false;
    inputs->waiting.items[inputs->waiting.count++] = input;
    return true;
}

void mw_inputs_forget(mw_inputs *inputs, uint64_t serial) {
    while (inputs->waiting.count && inputs->waiting.items[0].serial <= serial) remove_at(inputs, 0);
}

void mw_inputs_free(mw_inputs *inputs) {
    mw_inputs_forget(inputs, UINT64_MAX);
    free(inputs->waiting.items);
}

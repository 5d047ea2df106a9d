/* Messages on their way in: checked here, then handed to the VM of the mod that declares them. */
#include "script/vm.h"

typedef struct {
    mw_script *script;
    mw_peer *peer;
    const mw_message *message;
    mw_bytes fields;
    const char *refusal; /* found before the mod's own code runs */
    bool releases;       /* a hold, which then passes every check */
    bool invalid, answered;
} request;

static const char too_often[] = "rate";

static void check_ref(void *context, mw_ref ref) {
    request *work = context;
    const mw_state *state = work->script->state;
    bool good;
    if (ref.tag == MW_TAG_PLAYER) {
        good = mw_roster_player(&state->roster, ref.id) != NULL;
    } else {
        const mw_entity *entity = mw_world_find(&state->world, ref.id);
        good = entity && !entity->table->is_settings && (!ref.table || entity->table->id == ref.table) &&
               mw_sync_visible(work->peer->replica, entity);
    }
    if (!good && !ref.optional) work->invalid = true;
}

static bool fits(const mw_type *type, mw_bytes bytes) {
    mw_reader reader = mw_reader_of(bytes);
    if (type) mw_type_check(type, &reader, NULL);
    return mw_reader_done(&reader);
}

static bool is_valid(request *work) {
    mw_reader reader = mw_reader_of(work->fields);
    reader.finite = true;
    mw_type_check(work->message->fields, &reader, &(mw_ref_visitor){check_ref, work});
    return mw_reader_done(&reader) && !work->invalid;
}

static const char *find_refusal(request *work) {
    const mw_message *message = work->message;
    mw_gate gate = work->peer->gates[message->mod];
    if (gate != MW_GATE_OPEN && gate != MW_GATE_SWAPPING) return "inactive";
    if (!message->current) return "stale";
    if (!mw_hub_allows_message(&work->script->state->hub, work->peer, message)) return too_often;
    return is_valid(work) ? NULL : "invalid";
}

typedef struct {
    const request *work;
    mw_bytes reason, text;
} refusal;

static void report_unanswered(lua_State *L, void *context) {
    const refusal *news = context;
    mw_vm_push_entry(L, "refused_input");
    lua_pushinteger(L, news->work->peer->id);
    lua_pushstring(L, news->work->message->name);
    mw_push_bytes(L, news->reason);
    mw_push_bytes(L, news->text);
    lua_call(L, 4, 0);
}

static void deny(request *work, mw_bytes reason, mw_bytes text) {
    if (reason.size > MW_MAX_REASON_BYTES) reason.size = MW_MAX_REASON_BYTES;
    if (text.size > MW_MAX_TEXT_BYTES) text.size = MW_MAX_TEXT_BYTES;
    work->answered = true;
    if (work->message->kind == MW_INPUT) {
        mw_vm_run(work->script->vms[MW_TRUSTED], report_unanswered, &(refusal){work, reason, text}, NULL);
        return;
    }
    mw_peer_queue_denial(work->peer, reason, text);
    mw_report_refusal(work->script, work->peer, work->message, reason);
}

/* A release goes by name and subject, which a reload does not change. */
static void run_release(lua_State *L, const request *work) {
    uint64_t subject = mw_message_subject(work->message, work->fields);
    mw_vm_push_entry(L, "release");
    lua_pushstring(L, work->message->name);
    mw_handle_push(L, MW_TAG_PLAYER, work->peer->player);
    if (subject) mw_handle_push(L, MW_TAG_ENTITY, subject);
    lua_call(L, lua_gettop(L) - 1, 0);
}

static void push_arguments(lua_State *L, void *context) {
    const request *work = context;
    mw_handle_push(L, MW_TAG_PLAYER, work->peer->player);
    mw_decoder decoder = {L, mw_reader_of(work->fields), work->script->state, .viewer = work->peer->replica};
    mw_decode_typed(&decoder, work->message->fields);
    lua_pushnil(L);
}

/* Each way ends with a denial's reason and text on top, or without one. */
static void run_request(lua_State *L, void *context) {
    request *work = context;
    work->script->actor = work->peer->player;
    if (work->releases) {
        run_release(L, work);
        return;
    }
    if (work->refusal) {
        mw_vm_push_entry(L, "refuse");
        lua_pushstring(L, work->refusal);
        lua_call(L, 1, 2);
    } else if (work->message->kind == MW_HOLD) {
        mw_vm_push_entry(L, "press");
        lua_pushinteger(L, work->message->id);
        push_arguments(L, work);
        lua_call(L, 4, 2);
    } else if (!mw_handler_run(L, work->message, push_arguments, work)) {
        return;
    }
    if (!lua_isnil(L, -2)) deny(work, mw_check_bytes(L, -2), mw_check_bytes(L, -1));
}

static void run(request *work) {
    mw_script *script = work->script;
    mw_vm *vm = script->vms[work->message->mod];
    mw_buf_clear(&script->reply);
    if (work->refusal || work->releases) mw_hub_count_refusal(&script->state->hub, work->peer);
    if (!(vm && mw_vm_run(vm, run_request, work, NULL)) && !work->answered) {
        deny(work, mw_bytes_of(work->refusal ? work->refusal : "error"), mw_bytes_of(""));
    }
    mw_count_bytes(script, work->message, work->fields.size + script->reply.size);
    mw_script_settle(script); /* so the handler's events go before its reply */
}

void mw_script_request(mw_script *script, mw_peer *peer, const mw_message *message, mw_bytes fields) {
    request work = {.script = script, .peer = peer, .message = message, .fields = fields};
    if (message->kind == MW_HOLD && fields.size) work.releases = !fields.data[--work.fields.size];
    if (!work.releases) work.refusal = find_refusal(&work);
    script->asker = peer;
    run(&work);
    script->asker = NULL;
    if (!work.answered) mw_peer_queue_blob(peer, MW_FRAME_REPLY, mw_buf_bytes(&script->reply));
}

/* One that is over its rate waits, rather than being refused, so that the last input always has its effect. */
void mw_script_inputs(mw_script *script, mw_peer *peer) {
    for (size_t i = 0; i < peer->inputs.waiting.count && peer->player;) {
        mw_waiting_input input = peer->inputs.waiting.items[i];
        request work = {
            .script = script, .peer = peer, .message = input.message, .fields = mw_cell_bytes(&input.fields)};
        work.refusal = find_refusal(&work);
        if (work.refusal == too_often) {
            i++;
            continue;
        }
        mw_inputs_take(&peer->inputs, i);
        run(&work);
        mw_cell_free(&input.fields);
    }
}

typedef struct {
    const mw_entity *entity;
    uint32_t field, player;
    mw_buf *out;
} view;

/* Called by the entry with the view's result, so that one which does not fit is the view's error. */
static int accept_view(lua_State *L) {
    const view *work = lua_touserdata(L, 1);
    const mw_field *field = &work->entity->table->layout->fields[work->field];
    mw_encoder encoder = mw_scratch_encoder(L);
    mw_path path = {.up = &(mw_path){.name = work->entity->table->layout->name}, .name = field->name};
    lua_settop(L, 2);
    if (lua_isnil(L, 2) && !field->type->optional) return 0;
    mw_encode_typed(&encoder, 2, field->type, field->clamp, &path);
    mw_write_raw(work->out, mw_buf_bytes(encoder.out));
    return 0;
}

static void run_view(lua_State *L, void *context) {
    const view *work = context;
    mw_vm_of(L)->script->actor = work->player;
    mw_vm_push_entry(L, "view");
    lua_pushinteger(L, work->entity->table->id);
    lua_pushstring(L, work->entity->table->layout->fields[work->field].name);
    mw_handle_push(L, MW_TAG_ENTITY, work->entity->id);
    mw_handle_push(L, MW_TAG_PLAYER, work->player);
    lua_pushcfunction(L, accept_view);
    lua_pushlightuserdata(L, context);
    lua_call(L, 6, 0);
}

uint64_t mw_script_view(mw_script *script, const mw_entity *entity, uint32_t field, uint32_t player, mw_buf *out) {
    mw_vm *vm = script->vms[entity->table->mod];
    uint64_t started_ns = mw_monotonic_ns();
    script->read_only = true;
    if (vm) mw_vm_run(vm, run_view, &(view){entity, field, player, out}, NULL);
    script->read_only = false;
    return mw_monotonic_ns() - started_ns;
}

typedef struct {
    const mw_message *message;
    mw_bytes fields;
} event;

static void run_event(lua_State *L, void *context) {
    const event *work = context;
    mw_vm_push_entry(L, "message");
    lua_pushinteger(L, work->message->id);
    mw_push_typed(L, work->message->fields, work->fields, false);
    lua_call(L, 2, 0);
}

bool mw_script_event(mw_script *script, const mw_message *message, mw_bytes fields) {
    if (!message || message->kind != MW_EVENT || !fits(message->fields, fields)) return false;
    mw_vm *vm = script->vms[message->mod];
    if (vm) mw_vm_run(vm, run_event, &(event){message, fields}, NULL);
    return true;
}

typedef struct {
    mw_pending asked;
    mw_bytes fields, reason, text; /* `reason.data` is NULL for a reply */
} answer;

static void run_answer(lua_State *L, void *context) {
    const answer *work = context;
    const mw_message *message = work->asked.message;
    mw_vm_push_entry(L, "answer");
    lua_pushinteger(L, work->asked.token);
    lua_pushstring(L, message->name);
    if (work->reason.data) {
        lua_pushnil(L);
        mw_push_bytes(L, work->reason);
        mw_push_bytes(L, work->text);
    } else if (message->reply) {
        mw_push_typed(L, message->reply, work->fields, false);
    } else {
        lua_pushboolean(L, true);
    }
    lua_call(L, lua_gettop(L) - 1, 0);
}

/* A task ends with its generation; the next generation still hears of a denial. */
static bool deliver(mw_script *script, answer work) {
    if (script->answered == script->pending.count) return false;
    work.asked = script->pending.items[script->answered];
    if (!work.reason.data && !fits(work.asked.message->reply, work.fields)) return false;
    script->unanswered--;
    if (++script->answered * 2 >= script->pending.count) {
        MW_SHIFT(script->pending, script->answered);
        script->answered = 0;
    }
    if (!mw_vm_find(script, work.asked.vm)) work.asked.token = 0;
    mw_vm *vm = script->vms[work.asked.vm.slot];
    if (vm) mw_vm_run(vm, run_answer, &work, NULL);
    return true;
}

bool mw_script_reply(mw_script *script, mw_bytes fields) {
    return deliver(script, (answer){.fields = fields});
}

bool mw_script_denial(mw_script *script, mw_bytes reason, mw_bytes text) {
    return deliver(script, (answer){.reason = reason, .text = text});
}

/* `moonwire.nats`: one connection to NATS. libnats may block, so a thread of its own makes every such call, and two
 * queues of envelopes join it to the program's loop. An envelope that finds its queue full, or NATS away, is dropped.
 *
 * The program loads this module only for `--fleet`, because libnats brings OpenSSL with it. */
#include <lauxlib.h>
#include <nats/nats.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>

#define MAX_QUEUED_BYTES ((size_t)32 << 20)
#define MAX_URLS 16
#define PATIENCE_MS 2000
#define RETRY_MS 250

enum { SUBJECT, REPLY, STREAM_REVISION, REVISION, DATA, PARTS };
typedef enum { PUBLISH, SUBSCRIBE, UNSUBSCRIBE, MESSAGE, UNHEARD, UP, DOWN } envelope_kind;
static const char *const KINDS[] = {"publish", "subscribe", "unsubscribe", "message", "unheard", "up", "down", NULL};

typedef struct envelope {
    struct envelope *next;
    envelope_kind kind;
    natsSubscription *subscription; /* a SUBSCRIBE is kept until its UNSUBSCRIBE */
    size_t size, data_size;
    const char *parts[PARTS];
    char text[];
} envelope;

typedef struct {
    envelope *first, *last;
    size_t bytes;
} queue;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    queue out, in;
    lua_Integer dropped;
    int delivering; /* subscriptions that libnats has not finished with */
    bool running, stopping;
    int wakeup_fd;
    pthread_t thread;

    natsOptions *options; /* from here on, the thread's own */
    natsConnection *connection;
    envelope *subscriptions;
} shared = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static void put(queue *to, envelope_kind kind, const char *const parts[PARTS], size_t data_size) {
    size_t sizes[PARTS], size = sizeof(envelope);
    for (int i = 0; i < PARTS; size += sizes[i++] + 1)
        sizes[i] = i == DATA ? data_size : parts[i] ? strlen(parts[i]) : 0;
    envelope *item = calloc(1, size);
    for (size_t i = 0, at = 0; item && i < PARTS; at += sizes[i++] + 1)
        item->parts[i] = parts[i] ? memcpy(item->text + at, parts[i], sizes[i]) : NULL;
    pthread_mutex_lock(&shared.lock);
    if (item && (to->bytes + size <= MAX_QUEUED_BYTES || (kind != PUBLISH && kind != MESSAGE))) {
        item->kind = kind, item->size = size, item->data_size = data_size;
        *(to->first ? &to->last->next : &to->first) = item;
        to->last = item;
        to->bytes += size;
    } else {
        shared.dropped++;
        free(item);
    }
    pthread_mutex_unlock(&shared.lock);
    if (to == &shared.in) eventfd_write(shared.wakeup_fd, 1);
    else pthread_cond_signal(&shared.changed);
}

static envelope *take(queue *from) {
    pthread_mutex_lock(&shared.lock);
    envelope *item = from->first;
    if (item) from->first = item->next, from->bytes -= item->size;
    pthread_mutex_unlock(&shared.lock);
    return item;
}

static void tell(envelope_kind kind, const char *why) {
    put(&shared.in, kind, (const char *[PARTS]){why}, 0);
}

static void on_message(natsConnection *connection, natsSubscription *subscription, natsMsg *message, void *context) {
    (void)connection, (void)subscription, (void)context;
    const char *parts[PARTS] = {natsMsg_GetSubject(message), [DATA] = natsMsg_GetData(message)};
    put(&shared.in, natsMsg_IsNoResponders(message) ? UNHEARD : MESSAGE, parts, (size_t)natsMsg_GetDataLength(message));
    natsMsg_Destroy(message);
}

static void on_lost(natsConnection *connection, void *context) {
    (void)connection, (void)context;
    tell(DOWN, "the connection was lost");
}

static void on_back(natsConnection *connection, void *context) {
    (void)connection, (void)context;
    tell(UP, NULL);
}

static void count_delivering(int change) {
    pthread_mutex_lock(&shared.lock);
    shared.delivering += change;
    pthread_mutex_unlock(&shared.lock);
    pthread_cond_signal(&shared.changed);
}

static void on_complete(void *context) {
    (void)context;
    count_delivering(-1);
}

static void subscribe(envelope *item) {
    natsSubscription_Destroy(item->subscription);
    item->subscription = NULL;
    if (shared.connection)
        natsConnection_Subscribe(&item->subscription, shared.connection, item->parts[SUBJECT], on_message, NULL);
    if (item->subscription && !natsSubscription_SetOnCompleteCB(item->subscription, on_complete, NULL))
        count_delivering(1);
}

static void unsubscribe(const char *subject) {
    for (envelope **at = &shared.subscriptions, *item; (item = *at);) {
        if (subject && strcmp(item->parts[SUBJECT], subject) != 0) {
            at = &item->next;
            continue;
        }
        *at = item->next;
        natsSubscription_Destroy(item->subscription);
        free(item);
    }
}

static const char *describe(natsStatus status) {
    const char *detail = nats_GetLastError(NULL), *text = detail ? strstr(detail, "): ") : NULL;
    return text ? text + 3 : natsStatus_GetText(status);
}

/* Once it has been up, libnats reconnects by itself, to any node of the cluster; but not after some refusals. */
static void connect_anew(void) {
    natsConnection_Destroy(shared.connection);
    shared.connection = NULL;
    natsStatus status = natsConnection_Connect(&shared.connection, shared.options);
    for (envelope *item = shared.subscriptions; item; item = item->next) subscribe(item);
    tell(status == NATS_OK ? UP : DOWN, status == NATS_OK ? NULL : describe(status));
}

static void publish(const envelope *item) {
    natsMsg *message = NULL;
    if (natsConnection_Status(shared.connection) != NATS_CONN_STATUS_CONNECTED) return;
    natsStatus status =
        natsMsg_Create(&message, item->parts[SUBJECT], item->parts[REPLY], item->parts[DATA], (int)item->data_size);
    if (!status && item->parts[STREAM_REVISION])
        status = natsMsgHeader_Set(message, "Nats-Expected-Last-Sequence", item->parts[STREAM_REVISION]);
    if (!status && item->parts[REVISION])
        status = natsMsgHeader_Set(message, "Nats-Expected-Last-Subject-Sequence", item->parts[REVISION]);
    if (!status) natsConnection_PublishMsg(shared.connection, message);
    natsMsg_Destroy(message);
}

static void work_off(void) {
    for (envelope *item; (item = take(&shared.out));) {
        if (item->kind == PUBLISH) publish(item);
        if (item->kind == UNSUBSCRIBE) unsubscribe(item->parts[SUBJECT]);
        if (item->kind != SUBSCRIBE) {
            free(item);
            continue;
        }
        item->next = shared.subscriptions;
        subscribe(shared.subscriptions = item);
    }
}

/* Waits for libnats to finish with the subscriptions. If it were closed sooner, it would leak their queued messages. */
static void end_subscriptions(void) {
    unsubscribe(NULL);
    struct timespec deadline = {time(NULL) + 2};
    pthread_mutex_lock(&shared.lock);
    for (int late = 0; shared.delivering > 0 && !late;)
        late = pthread_cond_timedwait(&shared.changed, &shared.lock, &deadline);
    pthread_mutex_unlock(&shared.lock);
}

static void *run(void *unused) {
    time_t tried = 0;
    for (bool stopping = false; !stopping;) {
        if (natsConnection_IsClosed(shared.connection) && time(NULL) != tried) {
            tried = time(NULL);
            connect_anew();
        }
        pthread_mutex_lock(&shared.lock);
        if (!shared.out.first && !shared.stopping)
            pthread_cond_timedwait(&shared.changed, &shared.lock, &(struct timespec){time(NULL) + 2});
        stopping = shared.stopping;
        pthread_mutex_unlock(&shared.lock);
        work_off();
    }
    if (natsConnection_Status(shared.connection) == NATS_CONN_STATUS_CONNECTED)
        natsConnection_FlushTimeout(shared.connection, RETRY_MS);
    end_subscriptions();
    natsConnection_Destroy(shared.connection);
    return unused;
}

/* (urls, name, tls, credentials, ca, certificate, key), which were checked. */
static natsStatus configure(lua_State *L, const char **urls, int count) {
    natsStatus status = natsOptions_Create(&shared.options);
    natsOptions *options = shared.options;
    if (!status) status = natsOptions_SetServers(options, urls, count);
    if (!status) status = natsOptions_SetName(options, lua_tostring(L, 2));
    if (!status && lua_toboolean(L, 3)) status = natsOptions_SetSecure(options, true);
    if (!status && lua_isstring(L, 4))
        status = natsOptions_SetUserCredentialsFromFiles(options, lua_tostring(L, 4), NULL);
    if (!status && lua_isstring(L, 5)) status = natsOptions_LoadCATrustedCertificates(options, lua_tostring(L, 5));
    if (!status && lua_isstring(L, 6))
        status = natsOptions_LoadCertificatesChain(options, lua_tostring(L, 6), lua_tostring(L, 7));
    if (status) return status;
    natsOptions_SetTimeout(options, PATIENCE_MS);
    natsOptions_SetWriteDeadline(options, PATIENCE_MS); /* tls_lock.c relies on there being one */
    natsOptions_SetPingInterval(options, PATIENCE_MS);
    natsOptions_SetMaxReconnect(options, -1);
    natsOptions_SetReconnectWait(options, RETRY_MS);
    natsOptions_SetSendAsap(options, true);
    natsOptions_SetNoEcho(options, true);
    natsOptions_UseGlobalMessageDelivery(options, true);
    natsOptions_SetDisconnectedCB(options, on_lost, NULL);
    return natsOptions_SetReconnectedCB(options, on_back, NULL);
}

static int nats_open(lua_State *L) {
    const char *urls[MAX_URLS];
    int count = 0;
    lua_settop(L, 7);
    luaL_checkstack(L, MAX_URLS + 2, NULL);
    for (; count < MAX_URLS && lua_geti(L, 1, count + 1) == LUA_TSTRING; count++) urls[count] = lua_tostring(L, -1);
    if (shared.options) return luaL_error(L, "there is a connection already");

    /* Threads inherit this, and the watchdog's signal must reach the one that runs the scripts. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    natsStatus status = configure(L, urls, count);
    shared.wakeup_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    shared.running = !status && shared.wakeup_fd >= 0 && pthread_create(&shared.thread, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!shared.running) return luaL_error(L, "%s", status ? describe(status) : "cannot start a thread");
    lua_pushinteger(L, shared.wakeup_fd);
    return 1;
}

static int nats_send(lua_State *L) {
    size_t size = 0;
    envelope_kind kind = (envelope_kind)luaL_checkoption(L, 1, NULL, KINDS);
    const char *parts[PARTS] = {luaL_checkstring(L, 2), lua_tostring(L, 4), lua_tostring(L, 5), lua_tostring(L, 6),
                                lua_tolstring(L, 3, &size)};
    put(&shared.out, kind, parts, size);
    return 0;
}

static int nats_receive(lua_State *L) {
    envelope *item = take(&shared.in);
    eventfd_t rings;
    if (!item && eventfd_read(shared.wakeup_fd, &rings) == 0) item = take(&shared.in);
    if (!item) return 0;
    lua_pushstring(L, KINDS[item->kind]);
    lua_pushstring(L, item->parts[SUBJECT]);
    lua_pushlstring(L, item->parts[DATA], item->data_size);
    free(item);
    return 3;
}

static int nats_dropped(lua_State *L) {
    pthread_mutex_lock(&shared.lock);
    lua_Integer dropped = shared.dropped;
    pthread_mutex_unlock(&shared.lock);
    lua_pushinteger(L, dropped);
    return 1;
}

static int nats_close(lua_State *L) {
    (void)L;
    pthread_mutex_lock(&shared.lock);
    shared.stopping = true;
    pthread_mutex_unlock(&shared.lock);
    pthread_cond_signal(&shared.changed);
    if (shared.running) pthread_join(shared.thread, NULL);
    shared.running = false;
    natsOptions_Destroy(shared.options);
    shared.options = NULL;
    nats_CloseAndWait(PATIENCE_MS);
    return 0;
}

__attribute__((visibility("default"))) int luaopen_moonwire_nats(lua_State *L) {
    static const luaL_Reg functions[] = {{"open", nats_open},       {"send", nats_send},   {"receive", nats_receive},
                                         {"dropped", nats_dropped}, {"close", nats_close}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}

#include "os/http.h"

#define CURL_DISABLE_TYPECHECK /* its macros would hide the members of `curl` */
#include <curl/curl.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "moonwire.h"
#include "os/library.h"
#include "os/special_addresses.h"
#include "os/system_address.h"
#include "os/thread.h"

#define LIBRARY "libcurl.so.4"
#define OLDEST_VERSION 0x075500 /* 7.85 can be set up from any thread, and has CURLOPT_PROTOCOLS_STR */
#define OPENSSL_INIT_NO_ATEXIT 0x80000

/* clang-format off */
#define FUNCTIONS(X) \
    X(global_init) X(version_info) X(free) X(slist_append) X(slist_free_all) X(easy_init) X(easy_setopt) \
    X(easy_perform) X(easy_getinfo) X(easy_strerror) X(easy_cleanup) X(url) X(url_set) X(url_get) X(url_strerror) \
    X(url_cleanup)
/* clang-format on */
#define MEMBER(name) __typeof__(&curl_##name) name; /* NOLINT(bugprone-macro-parentheses) */
#define SYMBOL(name) MW_SYMBOL(curl_##name, &curl.name),

static struct { FUNCTIONS(MEMBER) } curl;

static _Atomic mw_http_state state = MW_HTTP_LOADING;

/* OpenSSL would free its tables when the process exits, while a cancelled exchange may still be using them. */
static void keep_openssl_at_exit(void) {
    int (*init)(uint64_t options, const void *settings);
    if (mw_library_load(LIBRARY, &(mw_symbol){"OPENSSL_init_crypto", &init}, 1)) init(OPENSSL_INIT_NO_ATEXIT, NULL);
}

static void load(void) {
    static const mw_symbol symbols[] = {FUNCTIONS(SYMBOL)};
    keep_openssl_at_exit();
    bool is_usable = mw_library_load(LIBRARY, symbols, sizeof symbols / sizeof *symbols) &&
                     curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK &&
                     curl.version_info(CURLVERSION_NOW)->version_num >= OLDEST_VERSION;
    state = is_usable ? MW_HTTP_LOADED : MW_HTTP_MISSING;
}

static void *load_once(void *unused) {
    static atomic_bool has_begun;
    if (!atomic_exchange(&has_begun, true)) load();
    while (state == MW_HTTP_LOADING) mw_sleep_ms(1);
    return unused;
}

mw_http_state mw_http_load(bool wait) {
    static atomic_bool has_thread;
    if (wait) {
        load_once(NULL);
    } else if (!atomic_exchange(&has_thread, true)) {
        mw_thread *thread = mw_thread_start(load_once, NULL);
        if (thread) mw_thread_detach(thread);
        else has_thread = false;
    }
    return state;
}

/* Parses a URL and writes it out again. */
static CURLUcode normalise(const char *written, const char *base, char **text) {
    CURLU *parser = curl.url();
    if (!parser) return CURLUE_OUT_OF_MEMORY;
    CURLUcode code = base ? curl.url_set(parser, CURLUPART_URL, base, 0) : CURLUE_OK;
    if (!code) code = curl.url_set(parser, CURLUPART_URL, written, 0);
    if (!code) code = curl.url_set(parser, CURLUPART_FRAGMENT, NULL, 0);
    if (!code) code = curl.url_set(parser, CURLUPART_ZONEID, NULL, 0);
    if (!code) code = curl.url_get(parser, CURLUPART_URL, text, 0);
    curl.url_cleanup(parser);
    return code;
}

/* The parts are read from the normalised text, because that is what an exchange will be given. */
const char *mw_url_parse(const char *written, const char *base, mw_url *url) {
    *url = (mw_url){0};
    CURLU *parser = curl.url();
    CURLUcode code = parser ? normalise(written, base, &url->text) : CURLUE_OUT_OF_MEMORY;
    if (!code) code = curl.url_set(parser, CURLUPART_URL, url->text, 0);
    if (!code) code = curl.url_get(parser, CURLUPART_SCHEME, &url->scheme, 0);
    if (!code) code = curl.url_get(parser, CURLUPART_HOST, &url->host, 0);
    if (!code) code = curl.url_get(parser, CURLUPART_PORT, &url->port, CURLU_DEFAULT_PORT);
    curl.url_cleanup(parser);
    return code ? curl.url_strerror(code) : NULL;
}

void mw_url_free(mw_url *url) {
    curl.free(url->text);
    curl.free(url->scheme);
    curl.free(url->host);
    curl.free(url->port);
    *url = (mw_url){0};
}

struct mw_http_exchange {
    atomic_int owners; /* the caller until it cancels, and the thread until it has finished */
    CURL *easy;
    struct curl_slist *headers;
    size_t max_header_bytes, max_body_bytes, header_bytes;
    bool has_refused, has_allowed, is_too_large;
    mw_http_result result;
    size_t addresses_size;
    uint8_t addresses[];
};

static bool is_cancelled(const mw_http_exchange *self) {
    return atomic_load(&self->owners) == 1;
}

static bool may_connect(const mw_http_exchange *self, const uint8_t *ip) {
    for (size_t at = 0; at + MW_IP_BYTES <= self->addresses_size; at += MW_IP_BYTES) {
        if (!memcmp(self->addresses + at, ip, MW_IP_BYTES)) return true;
    }
    return !mw_is_special_address(ip);
}

/* Called by libcurl for each address that it is about to connect to. The check is made here, and not on the result of a
 * lookup of our own, because a name can resolve differently the second time. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *to) {
    mw_http_exchange *self = context;
    bool is_ip = purpose == CURLSOCKTYPE_IPCXN && (to->family == AF_INET || to->family == AF_INET6);
    if (!is_ip || is_cancelled(self)) return CURL_SOCKET_BAD;
    mw_address address = mw_address_from_system(&to->addr);
    if (may_connect(self, address.ip)) {
        self->has_allowed = true;
        return (curl_socket_t)mw_system_socket(to->family, to->socktype, to->protocol);
    }
    /* The denial names an IPv4 address if there is one, since local services most often listen on that. */
    if (!self->has_refused || mw_is_ipv4(&address)) memcpy(self->result.refused, address.ip, MW_IP_BYTES);
    self->has_refused = true;
    return CURL_SOCKET_BAD;
}

/* Returns `size`, or 0 to make libcurl stop. The first call allocates for the whole limit. */
static size_t append(mw_http_text *text, size_t most, const char *data, size_t size) {
    if (!text->data) text->data = malloc(most);
    if (!text->data) return 0;
    memcpy(text->data + text->size, data, size);
    text->size += size;
    return size;
}

/* Takes one line. Those of an interim response, such as 103, count towards the limit and are then dropped. */
static size_t take_header(char *line, size_t one, size_t size, void *context) {
    mw_http_exchange *self = context;
    self->header_bytes += one * size;
    self->is_too_large = self->header_bytes > self->max_header_bytes;
    if (self->is_too_large) return 0;
    if (size < 5 || memcmp(line, "HTTP/", 5) != 0)
        return append(&self->result.headers, self->max_header_bytes, line, size);
    self->result.headers.size = 0;
    return size;
}

/* libcurl has decompressed the data by now, a small piece at a time. */
static size_t take_body(char *data, size_t one, size_t size, void *context) {
    mw_http_exchange *self = context;
    self->is_too_large = one * size > self->max_body_bytes - self->result.body.size;
    return self->is_too_large ? 0 : append(&self->result.body, self->max_body_bytes, data, size);
}

/* libcurl calls this at least once a second, and stops if it returns true. */
static int check_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent) {
    (void)to_get, (void)got, (void)to_send, (void)sent;
    return is_cancelled(context);
}

static bool add_header(mw_http_exchange *self, const char *line) {
    struct curl_slist *longer = curl.slist_append(self->headers, line);
    if (longer) self->headers = longer;
    return longer != NULL;
}

static bool add_headers(mw_http_exchange *self, const char *lines) {
    char *copy = strdup(lines), *rest = NULL;
    bool ok = copy && add_header(self, "Expect:"); /* or libcurl would ask before it sent a large body */
    for (char *line = ok ? strtok_r(copy, "\n", &rest) : NULL; ok && line; line = strtok_r(NULL, "\n", &rest))
        ok = add_header(self, line);
    free(copy);
    return ok;
}

#define SET(option, value) (curl.easy_setopt(self->easy, CURLOPT_##option, value) == CURLE_OK)

/* An empty proxy overrides the environment's. A proxy would make the connection itself, past `open_socket`. */
static bool set_guards(mw_http_exchange *self, const mw_http_request *request) {
    const char *authorities = getenv("SSL_CERT_FILE");
    return SET(PROTOCOLS_STR, "http,https") && SET(FOLLOWLOCATION, 0L) && SET(PROXY, "") &&
           SET(NETRC, (long)CURL_NETRC_IGNORED) && SET(SSL_VERIFYPEER, 1L) && SET(SSL_VERIFYHOST, 2L) &&
           (!authorities || !*authorities || SET(CAINFO, authorities)) && SET(NOSIGNAL, 1L) &&
           SET(TIMEOUT_MS, (long)request->timeout_ms) && SET(OPENSOCKETFUNCTION, open_socket) &&
           SET(OPENSOCKETDATA, self) && SET(HEADERFUNCTION, take_header) && SET(HEADERDATA, self) &&
           SET(WRITEFUNCTION, take_body) && SET(WRITEDATA, self) && SET(XFERINFOFUNCTION, check_progress) &&
           SET(XFERINFODATA, self) && SET(NOPROGRESS, 0L);
}

/* A method that usually has a body is sent with an empty one if it has none, since servers want its length. */
static bool set_request(mw_http_exchange *self, const mw_http_request *request) {
    const char *method = request->method;
    bool has_body = request->body || !strcmp(method, "POST") || !strcmp(method, "PUT") || !strcmp(method, "PATCH");
    return add_headers(self, request->headers) && SET(HTTPHEADER, self->headers) && SET(URL, request->url) &&
           SET(USERAGENT, "Moonwire/" MW_VERSION) && SET(ACCEPT_ENCODING, "") && SET(CUSTOMREQUEST, method) &&
           SET(NOBODY, (long)!strcmp(method, "HEAD")) &&
           (!has_body ||
            (SET(POSTFIELDSIZE, (long)request->body_size) && SET(COPYPOSTFIELDS, request->body ? request->body : "")));
}

static mw_http_outcome outcome_of(const mw_http_exchange *self, CURLcode code) {
    if (code == CURLE_OK) return MW_HTTP_ANSWERED;
    if (self->is_too_large) return MW_HTTP_TOO_LARGE;
    if (self->has_refused && !self->has_allowed) return MW_HTTP_PRIVATE;
    if (code == CURLE_OPERATION_TIMEDOUT) return MW_HTTP_TIMEOUT;
    return code == CURLE_PEER_FAILED_VERIFICATION ? MW_HTTP_CERTIFICATE : MW_HTTP_UNREACHABLE;
}

static void free_transfer(mw_http_exchange *self) {
    curl.easy_cleanup(self->easy);
    curl.slist_free_all(self->headers);
}

/* The transfer is freed here, because libcurl then waits for any name lookup that it has started. */
static void *perform(void *context) {
    mw_http_exchange *self = context;
    CURLcode code = curl.easy_perform(self->easy);
    self->result.outcome = outcome_of(self, code);
    self->result.problem = curl.easy_strerror(code);
    curl.easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &self->result.status);
    free_transfer(self);
    mw_http_close(self);
    return NULL;
}

mw_http_exchange *mw_http_start(const mw_http_request *request) {
    mw_http_exchange *self = calloc(1, sizeof *self + request->addresses_size);
    if (!self) return NULL;
    atomic_init(&self->owners, 2);
    self->max_header_bytes = request->max_header_bytes;
    self->max_body_bytes = request->max_body_bytes;
    self->addresses_size = request->addresses_size;
    memcpy(self->addresses, request->addresses, request->addresses_size);
    self->easy = curl.easy_init();
    bool is_ready = self->easy && set_guards(self, request) && set_request(self, request);
    mw_thread *thread = is_ready ? mw_thread_start(perform, self) : NULL;
    if (!thread) {
        free_transfer(self);
        free(self);
        return NULL;
    }
    mw_thread_detach(thread);
    return self;
}

const mw_http_result *mw_http_result_of(const mw_http_exchange *exchange) {
    return atomic_load(&exchange->owners) == 1 ? &exchange->result : NULL;
}

void mw_http_close(mw_http_exchange *exchange) {
    if (!exchange || atomic_fetch_sub(&exchange->owners, 1) > 1) return;
    free(exchange->result.headers.data);
    free(exchange->result.body.data);
    free(exchange);
}

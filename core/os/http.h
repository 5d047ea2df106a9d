/* HTTP exchanges through libcurl, each on a thread of its own, so that neither a name lookup nor a cancellation makes
 * the caller wait. An exchange is one request and one response: it follows no redirect, and uses no proxy.
 *
 * libcurl is loaded only when it is first needed, because it brings some thirty libraries and several megabytes. */
#pragma once

#include "os/socket.h"

typedef enum { MW_HTTP_LOADING, MW_HTTP_LOADED, MW_HTTP_MISSING } mw_http_state;

/* Loads libcurl, once for the process: on a thread, unless `wait` is set. The rest needs MW_HTTP_LOADED. */
mw_http_state mw_http_load(bool wait);

/* An IPv6 host has its brackets. `port` is the scheme's own if the URL has none. */
typedef struct {
    char *text, *scheme, *host, *port;
} mw_url;

/* Parses and normalises a URL, relative to `base` unless that is NULL. Returns NULL, or a static text that says what is
 * wrong. Either way the caller must call mw_url_free. */
const char *mw_url_parse(const char *written, const char *base, mw_url *url);
void mw_url_free(mw_url *url);

typedef struct {
    const char *url, *method;
    const char *headers; /* lines, separated by '\n' */
    const char *body;    /* or NULL */
    size_t body_size;
    const uint8_t *addresses; /* the special addresses that it may connect to, MW_IP_BYTES each */
    size_t addresses_size;
    uint32_t timeout_ms;
    size_t max_header_bytes, max_body_bytes; /* of the response; the body's is after decompression */
} mw_http_request;

typedef enum {
    MW_HTTP_ANSWERED,
    MW_HTTP_PRIVATE, /* every address of the host was special, and none was allowed */
    MW_HTTP_TOO_LARGE,
    MW_HTTP_TIMEOUT,
    MW_HTTP_CERTIFICATE,
    MW_HTTP_UNREACHABLE,
} mw_http_outcome;

typedef struct {
    char *data;
    size_t size;
} mw_http_text;

typedef struct {
    mw_http_outcome outcome;
    const char *problem; /* static, and so without any part of the request */
    long status;
    mw_http_text headers, body;
    uint8_t refused[MW_IP_BYTES]; /* for MW_HTTP_PRIVATE */
} mw_http_result;

typedef struct mw_http_exchange mw_http_exchange;

/* Copies the request, and starts it. Returns NULL if there is no memory for that. */
mw_http_exchange *mw_http_start(const mw_http_request *request);
/* Returns NULL until the exchange has ended. The result belongs to the exchange. */
const mw_http_result *mw_http_result_of(const mw_http_exchange *exchange);
/* Cancels the exchange if it has not ended, without waiting for its thread. NULL is ignored. */
void mw_http_close(mw_http_exchange *exchange);

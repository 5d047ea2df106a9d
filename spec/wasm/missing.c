/* Stands in for the parts of core/os and core/app that WebAssembly cannot have. */
#include <errno.h>
#include <stdlib.h>

#include "app/app.h"
#include "os/http.h"
#include "os/system_address.h"

/* With no watchdog, a count hook enforces the time budget, as it does in a browser. */
void mw_watchdog_watch(mw_node *node) {
    (void)node;
}

void mw_huge_pages_step(void) {
}

void mw_sockets_start(void) {
}

/* No socket opens and libcurl never loads, so nothing calls the functions that abort. */
mw_socket *mw_socket_open(mw_address *local, bool listens) {
    (void)local, (void)listens;
    errno = ENOSYS;
    return NULL;
}

void mw_socket_close(mw_socket *self) {
    (void)self;
}

uint8_t *mw_socket_receive(mw_socket *self, mw_endpoints *from, size_t *size) {
    (void)self, (void)from, (void)size;
    abort();
}

void mw_socket_send(mw_socket *self, const mw_endpoints *to, const uint8_t *data, size_t size) {
    (void)self, (void)to, (void)data, (void)size;
    abort();
}

void mw_socket_flush(mw_socket *self) {
    (void)self;
    abort();
}

size_t mw_socket_capacity(const mw_socket *self) {
    (void)self;
    abort();
}

mw_address mw_socket_source(const mw_socket *self, const mw_address *remote) {
    (void)self, (void)remote;
    abort();
}

intptr_t mw_socket_descriptor(const mw_socket *self) {
    (void)self;
    abort();
}

mw_address mw_address_from_system(const void *system) {
    (void)system;
    abort();
}

mw_http_state mw_http_load(bool wait) {
    (void)wait;
    return MW_HTTP_MISSING;
}

void mw_http_close(mw_http_exchange *exchange) {
    (void)exchange;
}

const char *mw_url_parse(const char *written, const char *base, mw_url *url) {
    (void)written, (void)base, (void)url;
    abort();
}

void mw_url_free(mw_url *url) {
    (void)url;
    abort();
}

mw_http_exchange *mw_http_start(const mw_http_request *request) {
    (void)request;
    abort();
}

const mw_http_result *mw_http_result_of(const mw_http_exchange *exchange) {
    (void)exchange;
    abort();
}

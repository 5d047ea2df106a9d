/* Takes turns on libnats's TLS connection.
 *
 * Before version 3.11, libnats reads a connection on one thread while it writes on another, which OpenSSL does not
 * allow. These functions stand in for OpenSSL's, and hold a lock during each call. No call waits for the network while
 * it has the lock, because a connection with a write deadline has a non-blocking socket.
 *
 * The module is loaded with a scope of its own, so libcurl and the gateway still get OpenSSL's functions. */
#include <dlfcn.h>
#include <openssl/ssl.h>
#include <pthread.h>

#define EXPORTED __attribute__((visibility("default")))
#define OPENSSL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name)) // NOLINT(bugprone-macro-parentheses)

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

/* OpenSSL works out why a call failed from the connection's state, which the other thread's next call overwrites. So
 * the cause is noted before the lock is given up, and kept until this thread asks for it. */
static _Thread_local struct {
    const SSL *connection;
    int cause;
} failure;

static int end_turn(const SSL *connection, int result) {
    failure.connection = result > 0 ? NULL : connection;
    if (result <= 0) failure.cause = OPENSSL(SSL_get_error)(connection, result);
    pthread_mutex_unlock(&turn);
    return result;
}

EXPORTED int SSL_read(SSL *ssl, void *buf, int num) {
    pthread_mutex_lock(&turn);
    return end_turn(ssl, OPENSSL(SSL_read)(ssl, buf, num));
}

EXPORTED int SSL_write(SSL *ssl, const void *buf, int num) {
    pthread_mutex_lock(&turn);
    return end_turn(ssl, OPENSSL(SSL_write)(ssl, buf, num));
}

/* OpenSSL's own calls of this may come here too, during a turn, so it must not take the lock. */
EXPORTED int SSL_get_error(const SSL *s, int ret_code) {
    if (failure.connection != s) return OPENSSL(SSL_get_error)(s, ret_code);
    failure.connection = NULL;
    return failure.cause;
}

#include "gateway/dtls.h"

#include <openssl/err.h>
#include <openssl/rand.h>
#include <string.h>

#include "os/socket.h"

#define HANDSHAKE_MTU 1200
#define VALID_S (10L * 365 * 24 * 3600)

static int bio_write(BIO *bio, const char *data, int size) {
    const mw_dtls *self = BIO_get_data(bio);
    self->send(self->context, (mw_bytes){(const uint8_t *)data, (size_t)size});
    return size;
}

static int bio_read(BIO *bio, char *out, int capacity) {
    mw_dtls *self = BIO_get_data(bio);
    size_t size = self->incoming.size < (size_t)capacity ? self->incoming.size : (size_t)capacity;
    BIO_clear_retry_flags(bio);
    if (!size) {
        BIO_set_retry_read(bio);
        return -1;
    }
    memcpy(out, self->incoming.data, size);
    self->incoming.size = 0;
    return (int)size;
}

static long bio_control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* A BIO that keeps datagrams apart, which OpenSSL's own in memory does not. */
static BIO *new_bio(mw_dtls *self) {
    static BIO_METHOD *method;
    if (!method && (method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "datagrams"))) {
        BIO_meth_set_write(method, bio_write);
        BIO_meth_set_read(method, bio_read);
        BIO_meth_set_ctrl(method, bio_control);
    }
    BIO *bio = method ? BIO_new(method) : NULL;
    if (!bio) return NULL;
    BIO_set_data(bio, self);
    BIO_set_init(bio, true);
    return bio;
}

static int make_cookie(SSL *ssl, unsigned char *cookie, unsigned *size) {
    const mw_dtls *self = SSL_get_app_data(ssl);
    memcpy(cookie, self->cookie, *size = sizeof self->cookie);
    return true;
}

static int check_cookie(SSL *ssl, const unsigned char *cookie, unsigned size) {
    const mw_dtls *self = SSL_get_app_data(ssl);
    return size == sizeof self->cookie && CRYPTO_memcmp(cookie, self->cookie, size) == 0;
}

static bool sign_certificate(X509 *certificate, EVP_PKEY *key) {
    X509_NAME *name = X509_get_subject_name(certificate);
    return ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -VALID_S) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), VALID_S) &&
           X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)"moonwire", -1, -1, 0) &&
           X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
           X509_sign(certificate, key, EVP_sha256());
}

SSL_CTX *mw_dtls_make_identity(uint8_t fingerprint[MW_FINGERPRINT_BYTES]) {
    SSL_CTX *identity = SSL_CTX_new(DTLS_server_method());
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    bool ok = identity && key && certificate && sign_certificate(certificate, key) &&
              X509_digest(certificate, EVP_sha256(), fingerprint, NULL) &&
              SSL_CTX_use_certificate(identity, certificate) && SSL_CTX_use_PrivateKey(identity, key);
    X509_free(certificate);
    EVP_PKEY_free(key);
    if (!ok) {
        SSL_CTX_free(identity);
        return NULL;
    }
    SSL_CTX_set_options(identity,
                        SSL_OP_NO_QUERY_MTU | SSL_OP_COOKIE_EXCHANGE | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(identity, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_cookie_generate_cb(identity, make_cookie);
    SSL_CTX_set_cookie_verify_cb(identity, check_cookie);
    return identity;
}

bool mw_dtls_open(mw_dtls *self, SSL_CTX *identity) {
    self->ssl = RAND_bytes(self->cookie, sizeof self->cookie) == 1 ? SSL_new(identity) : NULL;
    BIO *bio = self->ssl ? new_bio(self) : NULL;
    if (!bio) return false;
    SSL_set_bio(self->ssl, bio, bio);
    SSL_set_app_data(self->ssl, self);
    SSL_set_mtu(self->ssl, HANDSHAKE_MTU);
    SSL_set_accept_state(self->ssl);
    return true;
}

/* Reading also takes the handshake on. */
bool mw_dtls_receive(mw_dtls *self, mw_bytes datagram) {
    uint8_t data[MW_SOCKET_DATAGRAM_BYTES];
    int size;
    self->incoming = datagram;
    while ((size = SSL_read(self->ssl, data, sizeof data)) > 0)
        self->deliver(self->context, (mw_bytes){data, (size_t)size});
    self->incoming.size = 0;
    if (SSL_want_read(self->ssl) && !SSL_get_shutdown(self->ssl)) return true;
    ERR_clear_error(); /* libcurl may share this thread's list of errors */
    return false;
}

bool mw_dtls_is_open(const mw_dtls *self) {
    return SSL_is_init_finished(self->ssl);
}

void mw_dtls_send(const mw_dtls *self, mw_bytes data) {
    if (SSL_write(self->ssl, data.data, (int)data.size) <= 0) ERR_clear_error();
}

void mw_dtls_tend(const mw_dtls *self) {
    if (DTLSv1_handle_timeout(self->ssl) < 0) ERR_clear_error();
}

void mw_dtls_close(mw_dtls *self) {
    SSL_free(self->ssl);
    self->ssl = NULL;
}

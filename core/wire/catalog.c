#include "wire/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

mw_type *mw_catalog_add_type(mw_catalog *catalog) {
    mw_type *type = catalog->types.count < MW_MAX_TYPES ? calloc(1, sizeof *type) : NULL;
    if (type && MW_PUSH(catalog->types, type)) return type;
    free(type);
    return NULL;
}

mw_message *mw_catalog_add_message(mw_catalog *catalog, uint32_t id, const char *name) {
    if (id > MW_MAX_MESSAGES || mw_catalog_message(catalog, id)) return NULL;
    mw_message *message = calloc(1, sizeof *message);
    char *copy = strdup(name);
    if (!message || !copy || !MW_RESERVE(catalog->messages, (size_t)id + 1)) {
        free(message);
        free(copy);
        return NULL;
    }
    message->id = id;
    message->name = copy;
    catalog->messages.items[id] = message;
    return message;
}

uint64_t mw_message_subject(const mw_message *message, mw_bytes fields) {
    mw_reader reader = mw_reader_of(fields);
    for (uint32_t i = 0; i < message->fields->field_count; i++) {
        const mw_type *type = message->fields->fields[i].type;
        if (type->kind == MW_ENTITY) return mw_read_uint(&reader, INT64_MAX);
        mw_type_check(type, &reader, NULL);
    }
    return 0;
}

void mw_catalog_free(mw_catalog *catalog) {
    for (size_t i = 0; i < catalog->types.count; i++) mw_type_free(catalog->types.items[i]);
    for (size_t i = 0; i < catalog->messages.capacity; i++) {
        mw_message *message = catalog->messages.items[i];
        if (message) free(message->name);
        free(message);
    }
    free(catalog->types.items);
    free(catalog->messages.items);
}

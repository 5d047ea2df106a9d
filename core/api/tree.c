#include "api/tree.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

/* What stands for a value that there was no memory for. It is never written to. */
static const mw_value lost = {.failure = MW_NO_MEMORY};

static mw_value *create(mw_value_type type, size_t text_size) {
    mw_value *value = calloc(1, sizeof *value + text_size);
    if (!value) return mw_tree_lost();
    value->type = type;
    value->depth = type == MW_IS_TABLE;
    return value;
}

static mw_value *new_integer(mw_value_type type, int64_t integer) {
    mw_value *value = create(type, 0);
    if (value == &lost) return value;
    value->integer = integer;
    if (type >= MW_IS_ENTITY && integer <= 0) value->failure = MW_MALFORMED;
    return value;
}

mw_value *mw_new_bool(int value) {
    return new_integer(MW_IS_BOOL, value != 0);
}

mw_value *mw_new_int(int64_t value) {
    return new_integer(MW_IS_INT, value);
}

mw_value *mw_new_entity(uint64_t id) {
    return new_integer(MW_IS_ENTITY, (int64_t)id);
}

mw_value *mw_new_player(uint64_t id) {
    return new_integer(MW_IS_PLAYER, (int64_t)id);
}

mw_value *mw_new_float(double value) {
    mw_value *made = create(MW_IS_FLOAT, 0);
    if (made != &lost) made->number = value;
    return made;
}

mw_value *mw_new_bytes(const void *data, size_t size) {
    mw_value *value = size <= MW_MAX_COPY_BYTES ? create(MW_IS_STRING, size + 1) : mw_tree_lost();
    if (value == &lost || !size) return value;
    if (data) memcpy(value->text, data, value->size = size);
    else value->failure = MW_MALFORMED;
    return value;
}

mw_value *mw_new_string(const char *text) {
    return text ? mw_new_bytes(text, strlen(text)) : NULL;
}

mw_value *mw_new_table(void) {
    return create(MW_IS_TABLE, 0);
}

mw_value *mw_new_secret(void) {
    uint8_t secret[32];
    char hex[2 * sizeof secret + 1];
    if (sodium_init() < 0) return mw_tree_lost();
    randombytes_buf(secret, sizeof secret);
    return mw_new_string(sodium_bin2hex(hex, sizeof hex, secret, sizeof secret));
}

static void free_all(mw_values values) {
    for (size_t i = 0; i < values.count; i++) mw_free(values.items[i]);
    free(values.items);
}

void mw_free(mw_value *value) {
    if (!value || value == &lost) return;
    if (value->type == MW_IS_TABLE) {
        free_all(value->items);
        free_all(value->entries);
    }
    free(value);
}

/* Frees a part that cannot be added, and marks the table as failed, so that the call which takes it will say so. */
static mw_value *spoil(mw_value *table, mw_value *part, mw_result failure) {
    if (part != table) mw_free(part);
    if (!table) table = mw_new_table();
    if (!table->failure) table->failure = failure;
    return table;
}

static mw_value *add(mw_value *table, bool as_entry, mw_value *part, int most_depth) {
    int depth = part ? part->depth + 1 : 1;
    if (mw_type_of(table) != MW_IS_TABLE || part == table || depth > most_depth)
        return spoil(table, part, MW_MALFORMED);
    if (part && part->failure) return spoil(table, part, part->failure);
    mw_values *values = as_entry ? &table->entries : &table->items;
    if (!MW_PUSH(*values, part)) return spoil(table, part, MW_NO_MEMORY);
    if (depth > table->depth) table->depth = depth;
    return table;
}

mw_value *mw_append(mw_value *table, mw_value *value) {
    return value ? add(table, false, value, MW_MAX_VALUE_DEPTH) : spoil(table, NULL, MW_MALFORMED);
}

/* Where the key is among the entries, or their count. */
static size_t find_entry(const mw_value *table, const char *key) {
    size_t at = 0, size = strlen(key);
    for (; at < table->entries.count; at += 2) {
        const mw_value *other = table->entries.items[at];
        if (other->type == MW_IS_STRING && other->size == size && memcmp(other->text, key, size) == 0) return at;
    }
    return table->entries.count;
}

mw_value *mw_put(mw_value *table, const char *key, mw_value *value) {
    if (mw_type_of(table) != MW_IS_TABLE || !key || table->failure) return spoil(table, value, MW_MALFORMED);
    mw_value **entries = table->entries.items;
    size_t at = find_entry(table, key);
    if (at < table->entries.count) {
        mw_free(entries[at]);
        mw_free(entries[at + 1]);
        table->entries.count -= 2;
        memmove(&entries[at], &entries[table->entries.count], 2 * sizeof(mw_value *));
    }
    if (!value) return table;
    add(table, true, mw_new_string(key), MW_MAX_VALUE_DEPTH);
    return table->failure ? spoil(table, value, MW_NO_MEMORY) : add(table, true, value, MW_MAX_VALUE_DEPTH);
}

mw_value *mw_copy(const mw_value *value) {
    if (!value) return NULL;
    if (value->failure) return spoil(NULL, NULL, value->failure);
    if (value->type == MW_IS_STRING) return mw_new_bytes(value->text, value->size);
    if (value->type == MW_IS_FLOAT) return mw_new_float(value->number);
    if (value->type != MW_IS_TABLE) return new_integer(value->type, value->integer);
    mw_value *copy = mw_new_table();
    for (size_t i = 0; i < value->items.count; i++) add(copy, false, mw_copy(value->items.items[i]), value->depth);
    for (size_t i = 0; i < value->entries.count && !copy->failure; i++)
        add(copy, true, mw_copy(value->entries.items[i]), value->depth);
    return copy;
}

mw_value_type mw_type_of(const mw_value *value) {
    return value ? value->type : MW_IS_NIL;
}

int mw_to_bool(const mw_value *value) {
    return mw_type_of(value) == MW_IS_BOOL ? value->integer != 0 : mw_type_of(value) != MW_IS_NIL;
}

int64_t mw_to_int(const mw_value *value) {
    if (mw_type_of(value) == MW_IS_INT) return value->integer;
    double number = mw_to_float(value);
    return number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : 0;
}

double mw_to_float(const mw_value *value) {
    if (mw_type_of(value) == MW_IS_INT) return (double)value->integer;
    return mw_type_of(value) == MW_IS_FLOAT ? value->number : 0;
}

const char *mw_to_string(const mw_value *value, size_t *size) {
    bool is_string = mw_type_of(value) == MW_IS_STRING;
    if (size) *size = is_string ? value->size : 0;
    return is_string ? value->text : "";
}

uint64_t mw_to_id(const mw_value *value) {
    return mw_type_of(value) >= MW_IS_ENTITY ? (uint64_t)value->integer : 0;
}

static const mw_value *entry_at(const mw_value *table, size_t index, size_t half) {
    bool has = mw_type_of(table) == MW_IS_TABLE && index < table->entries.count / 2;
    return has ? table->entries.items[2 * index + half] : NULL;
}

const mw_value *mw_key_at(const mw_value *table, size_t index) {
    return entry_at(table, index, 0);
}

const mw_value *mw_value_at(const mw_value *table, size_t index) {
    return entry_at(table, index, 1);
}

const mw_value *mw_get(const mw_value *table, const char *key) {
    return mw_type_of(table) == MW_IS_TABLE && key ? mw_value_at(table, find_entry(table, key) / 2) : NULL;
}

size_t mw_count(const mw_value *table) {
    return mw_type_of(table) == MW_IS_TABLE ? table->items.count : 0;
}

const mw_value *mw_at(const mw_value *table, size_t index) {
    return index < mw_count(table) ? table->items.items[index] : NULL;
}

mw_value *mw_tree_take(mw_value *list, size_t index) {
    mw_value *item = (mw_value *)mw_at(list, index);
    if (item) list->items.items[index] = NULL;
    return item;
}

static void encode(const mw_value *value, mw_buf *out) {
    switch (mw_type_of(value)) {
    case MW_IS_NIL: mw_write_byte(out, MW_TAG_NIL); break;
    case MW_IS_BOOL: mw_write_byte(out, value->integer ? MW_TAG_TRUE : MW_TAG_FALSE); break;
    case MW_IS_INT: mw_value_write_int(out, value->integer); break;
    case MW_IS_FLOAT: mw_value_write_float(out, value->number); break;
    case MW_IS_STRING: mw_value_write_string(out, (mw_bytes){(const uint8_t *)value->text, value->size}); break;
    case MW_IS_ENTITY:
    case MW_IS_PLAYER:
        mw_write_byte(out, value->type == MW_IS_ENTITY ? MW_TAG_ENTITY : MW_TAG_PLAYER);
        mw_write_uint(out, (uint64_t)value->integer);
        break;
    case MW_IS_TABLE:
        mw_write_byte(out, MW_TAG_TABLE);
        mw_write_uint(out, value->items.count);
        for (size_t i = 0; i < value->items.count; i++) encode(value->items.items[i], out);
        for (size_t i = 0; i < value->entries.count; i++) encode(value->entries.items[i], out);
        mw_write_byte(out, MW_TAG_NIL);
    }
}

mw_result mw_tree_encode(const mw_value *value, mw_buf *out) {
    if (value && value->failure) return value->failure;
    encode(value, out);
    return out->failed ? MW_NO_MEMORY : MW_OK;
}

static mw_value *decode(mw_reader *in);

static mw_value *decode_table(mw_reader *in) {
    mw_value *table = mw_new_table();
    for (uint64_t left = mw_read_uint(in, in->left); left > 0; left--) add(table, false, decode(in), INT32_MAX);
    for (mw_value *key; !table->failure && (key = decode(in));) {
        if (!add(table, true, key, INT32_MAX)->failure) add(table, true, decode(in), INT32_MAX);
    }
    if (table->failure) mw_reader_fail(in);
    return table;
}

static mw_value *decode(mw_reader *in) {
    mw_tag tag = mw_read_byte(in);
    if (tag == MW_TAG_FALSE || tag == MW_TAG_TRUE) return mw_new_bool(tag == MW_TAG_TRUE);
    if (tag == MW_TAG_INT) return mw_new_int(mw_read_int(in));
    if (tag == MW_TAG_FLOAT) return mw_new_float(mw_read_f64(in));
    if (tag == MW_TAG_ENTITY) return mw_new_entity(mw_read_uint(in, INT64_MAX));
    if (tag == MW_TAG_PLAYER) return mw_new_player(mw_read_uint(in, INT64_MAX));
    if (mw_tag_is_table(tag)) return decode_table(in);
    if (tag != MW_TAG_STRING) return NULL;
    mw_bytes text = mw_read_blob(in, SIZE_MAX);
    return mw_new_bytes(text.data, text.size);
}

mw_value *mw_tree_decode(mw_bytes bytes) {
    mw_value *list = mw_new_table();
    for (mw_reader in = mw_reader_of(bytes); in.left;) add(list, false, decode(&in), INT32_MAX);
    return list;
}

mw_value *mw_tree_decode_one(mw_bytes bytes) {
    mw_reader in = mw_reader_of(bytes);
    return decode(&in);
}

mw_value *mw_tree_lost(void) {
    return (mw_value *)&lost;
}

mw_value *mw_tree_append(mw_value *list, mw_value *value) {
    return add(list, false, value, INT32_MAX);
}

void mw_tree_put(mw_value *table, const char *key, mw_value *value) {
    if (!value) return;
    add(table, true, mw_new_string(key), INT32_MAX);
    if (table->failure) mw_free(value);
    else add(table, true, value, INT32_MAX);
}

/* Schema types and their encoding. A type is immutable once built, and outlives every use of it.
 *
 *   bool, enum        a uint: 0 or 1; the name's index
 *   int               an int, or with a range the uint distance from its low end
 *   float             an f64, or with a step the uint number of steps from the low end
 *   vector            two or three floats
 *   string, bytes     a blob
 *   player, entity    a uint id; 0 is nil
 *   list              a uint count, then the elements
 *   record            each field in order
 *   value             see value.h
 *   T?                0, or 1 and a T; references and `value` have a nil of their own
 */
#pragma once

#include "wire/cell.h"
#include "wire/value.h"

typedef enum {
    MW_BOOL,
    MW_INT,
    MW_FLOAT,
    MW_VECTOR,
    MW_STRING,
    MW_BYTES,
    MW_ENUM,
    MW_PLAYER,
    MW_ENTITY,
    MW_LIST,
    MW_RECORD,
    MW_VALUE,
} mw_kind;

typedef struct mw_type mw_type;

/* A field of a record, or with no type a name of an enum. */
typedef struct {
    char *name;
    size_t name_size;
    const mw_type *type;
    mw_cell initial;
    double stream_hz; /* 0 for a reliable field */
    bool clamp;
    bool transient; /* never saved */
    bool index;     /* the schema asks for an index on it */
    bool hidden;    /* dropped from the schema; its data is kept */
} mw_field;

struct mw_type {
    mw_kind kind;
    bool optional;
    bool bounded;     /* int, float, vector: has a range */
    bool is_angle;    /* float: it wraps round its range, whose two ends are the same value */
    bool is_room;     /* entity: the built-in field for a room, which keeps its value when that entity is not here */
    int64_t min, max; /* int */
    double low, high; /* float, vector */
    /* With a step, value n of 0..steps is (origin + n * stride) / scale. Origin and stride are whole
     * where the schema's numbers are decimals, so that 0.3 reads back as 0.3. */
    uint64_t steps;
    double origin, stride, scale;
    uint32_t size;  /* string, bytes, list: the most; vector: the dimensions */
    uint32_t table; /* entity: which type, or 0 for any */
    const mw_type *element;
    mw_field *fields;
    uint32_t field_count;
    bool refers;   /* a value may hold a reference to an entity */
    bool mentions; /* a value may hold a player */

    /* A record that lays out an entity. The masks have a bit for each field. */
    char *name;                          /* in messages for people */
    char *saved_as;                      /* in the database */
    uint64_t reliable_mask, stream_mask; /* between them, all that is sent */
    uint64_t viewer_mask, position_mask;
    uint64_t reference_mask; /* may refer to an entity */
    uint64_t mention_mask;   /* may hold a player */
    uint32_t room_field;     /* 0 if it has none; see world/rooms.h */
    uint32_t version;
    bool saved;
    bool hidden; /* the entity type was dropped from the schema; its rows are kept */
};

/* The lowest field in a mask that is not empty. */
static inline uint32_t mw_first_field(uint64_t mask) {
    return (uint32_t)__builtin_ctzll(mask);
}

/* Whether the field is absent from this entity, and so from its saved row. That holds for the room of an entity which
 * is in none, and for a nil in a saved field that no running schema declares, which is kept as a hidden `value`. */
static inline bool mw_field_is_vacant(const mw_field *field, mw_bytes value) {
    if (field->type->is_room) return value.data[0] == 0;
    return field->hidden && field->type->kind == MW_VALUE && value.data[0] == MW_TAG_NIL;
}

static inline mw_bytes mw_field_name(const mw_field *field) {
    return (mw_bytes){(const uint8_t *)field->name, field->name_size};
}

/* Whether scripts can name the field. Those that start with "$" are Moonwire's own. */
static inline bool mw_field_is_public(const mw_field *field) {
    return !field->hidden && field->name[0] != '$';
}

static inline bool mw_type_is_ref(const mw_type *type) {
    return type->kind == MW_PLAYER || type->kind == MW_ENTITY;
}

/* Whether its values can be compared and sorted as single things, and so be indexed. */
static inline bool mw_type_is_scalar(const mw_type *type) {
    return type->kind != MW_VECTOR && type->kind != MW_LIST && type->kind != MW_RECORD && type->kind != MW_VALUE;
}

/* How many numbers a value is made of, if it can be interpolated, and otherwise 0. */
static inline uint32_t mw_type_axes(const mw_type *type) {
    return type->kind == MW_VECTOR ? type->size : type->kind == MW_INT || type->kind == MW_FLOAT;
}

void mw_type_free(mw_type *type);
/* Gives a float or vector with `low` and `high` its step. */
void mw_type_set_step(mw_type *type, double step);
/* Brings a finite angle into its type's range. One that would round to the high end becomes the low end. */
double mw_type_wrap(const mw_type *type, double angle);
/* The index of a field that is not hidden, or -1. "room" names the built-in one, unless another has that name. */
int mw_type_find(const mw_type *type, mw_bytes name);

/* Likewise, hidden or not. */
int mw_type_find_any(const mw_type *type, const char *name);

/* Whether nil is written as a 0 byte and any other value follows a 1. */
static inline bool mw_type_has_nil_byte(const mw_type *type) {
    return type->optional && !mw_type_is_ref(type) && type->kind != MW_VALUE;
}

/* The writers expect a value in range; the readers fail on any other. */
void mw_type_write_int(const mw_type *type, mw_buf *buf, int64_t value);
int64_t mw_type_read_int(const mw_type *type, mw_reader *reader);
void mw_type_write_float(const mw_type *type, mw_buf *buf, double value);
double mw_type_read_float(const mw_type *type, mw_reader *reader);
mw_ref mw_type_read_ref(const mw_type *type, mw_reader *reader);
/* Writes the default of a type: nil, empty, the first name, or the number in range that is nearest to zero. */
void mw_type_write_zero(const mw_type *type, mw_buf *buf);

/* Reads past one value and returns its bytes, failing the reader unless it fits the type.
 * `visitor`, which may be NULL, meets each reference, and each missing one that is required. */
mw_bytes mw_type_check(const mw_type *type, mw_reader *reader, const mw_ref_visitor *visitor);
/* Whether the bytes are exactly one value of the type. With a NULL type, they must be empty. */
bool mw_type_fits(const mw_type *type, mw_bytes bytes);

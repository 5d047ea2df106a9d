#include "wire/type.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

void mw_type_free(mw_type *type) {
    for (uint32_t i = 0; i < type->field_count; i++) {
        free(type->fields[i].name);
        mw_cell_free(&type->fields[i].initial);
    }
    free(type->fields);
    free(type->name);
    free(type->saved_as);
    free(type);
}

static bool is_whole(double value, double scale) {
    return fabs(value * scale) < 0x1p52 && round(value * scale) / scale == value;
}

void mw_type_set_step(mw_type *type, double step) {
    type->scale = 1;
    type->origin = type->low;
    type->stride = step;
    for (int64_t power = 1; power <= 1000000000; power *= 10) {
        double scale = (double)power;
        if (!is_whole(type->low, scale) || !is_whole(step, scale)) continue;
        type->scale = scale;
        type->origin = round(type->low * scale);
        type->stride = round(step * scale);
        break;
    }
    type->steps = (uint64_t)floor((type->high * type->scale - type->origin) / type->stride + 1e-6);
}

int mw_type_find(const mw_type *type, mw_bytes name) {
    for (uint32_t i = 0; i < type->field_count; i++) {
        const mw_field *field = &type->fields[i];
        if (field->name_size != name.size || field->hidden) continue;
        size_t same = 0; /* names are short, and most differ at once: a call of memcmp would cost more */
        while (same < name.size && (uint8_t)field->name[same] == name.data[same]) same++;
        if (same == name.size) return (int)i;
    }
    return type->room_field && mw_bytes_equal(name, mw_bytes_of("room")) ? (int)type->room_field : -1;
}

int mw_type_find_any(const mw_type *type, const char *name) {
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (strcmp(type->fields[i].name, name) == 0) return (int)i;
    }
    return -1;
}

void mw_type_write_int(const mw_type *type, mw_buf *buf, int64_t value) {
    if (type->bounded) mw_write_uint(buf, (uint64_t)value - (uint64_t)type->min);
    else mw_write_int(buf, value);
}

int64_t mw_type_read_int(const mw_type *type, mw_reader *reader) {
    if (!type->bounded) return mw_read_int(reader);
    return (int64_t)((uint64_t)type->min + mw_read_uint(reader, (uint64_t)type->max - (uint64_t)type->min));
}

double mw_type_wrap(const mw_type *type, double angle) {
    double turn = type->high - type->low, half_step = type->steps ? type->stride / type->scale / 2 : 0;
    if (angle < type->low || angle >= type->high) angle -= turn * floor((angle - type->low) / turn);
    return angle >= type->low && angle < type->high - half_step ? angle : type->low;
}

void mw_type_write_float(const mw_type *type, mw_buf *buf, double value) {
    if (!type->steps) {
        mw_write_f64(buf, value);
        return;
    }
    double offset = value * type->scale - type->origin;
    /* x86 converts to a signed integer in one instruction, and to an unsigned one with a branch. */
    uint64_t step = (uint64_t)(int64_t)((type->stride == 1 ? offset : offset / type->stride) + 0.5);
    mw_write_uint(buf, step < type->steps ? step : type->steps);
}

double mw_type_read_float(const mw_type *type, mw_reader *reader) {
    if (type->steps) {
        double value = (type->origin + (double)mw_read_uint(reader, type->steps) * type->stride) / type->scale;
        return value < type->high ? value : type->high;
    }
    double value = mw_read_f64(reader);
    bool fits = type->bounded ? value >= type->low && value <= type->high : !reader->finite || isfinite(value);
    if (!fits) mw_reader_fail(reader);
    return value;
}

void mw_type_write_zero(const mw_type *type, mw_buf *buf) {
    if (type->optional) {
        mw_write_byte(buf, 0);
    } else if (type->kind == MW_INT) {
        mw_type_write_int(type, buf, type->min > 0 ? type->min : type->max < 0 ? type->max : 0);
    } else if (type->kind == MW_FLOAT || type->kind == MW_VECTOR) {
        uint32_t count = type->kind == MW_VECTOR ? type->size : 1;
        while (count--) mw_type_write_float(type, buf, fmin(fmax(0, type->low), type->high));
    } else if (type->kind == MW_RECORD) {
        for (uint32_t i = 0; i < type->field_count; i++) mw_write_raw(buf, mw_cell_bytes(&type->fields[i].initial));
    } else {
        mw_write_uint(buf, 0);
    }
}

mw_ref mw_type_read_ref(const mw_type *type, mw_reader *reader) {
    return (mw_ref){
        .tag = type->kind == MW_ENTITY ? MW_TAG_ENTITY : MW_TAG_PLAYER,
        .id = mw_read_uint(reader, INT64_MAX),
        .table = type->table,
        .optional = type->optional,
    };
}

static void check_ref(const mw_type *type, mw_reader *reader, const mw_ref_visitor *visitor) {
    mw_ref ref = mw_type_read_ref(type, reader);
    if (visitor && !reader->failed && (ref.id || !ref.optional)) visitor->visit(visitor->context, ref);
}

static void check(const mw_type *type, mw_reader *reader, const mw_ref_visitor *visitor) {
    if (mw_type_has_nil_byte(type) && !mw_read_uint(reader, 1)) return;
    switch (type->kind) {
    case MW_BOOL: mw_read_uint(reader, 1); break;
    case MW_ENUM: mw_read_uint(reader, type->field_count - 1); break;
    case MW_INT: mw_type_read_int(type, reader); break;
    case MW_FLOAT:
    case MW_VECTOR:
        for (uint32_t left = type->kind == MW_VECTOR ? type->size : 1; left > 0; left--) {
            if (type->steps) mw_read_uint(reader, type->steps);
            else mw_type_read_float(type, reader);
        }
        break;
    case MW_STRING:
        if (!mw_bytes_are_utf8(mw_read_blob(reader, type->size))) mw_reader_fail(reader);
        break;
    case MW_BYTES: mw_read_blob(reader, type->size); break;
    case MW_PLAYER:
    case MW_ENTITY: check_ref(type, reader, visitor); break;
    case MW_LIST:
        for (uint64_t n = mw_read_uint(reader, type->size); n > 0 && !reader->failed; n--) {
            check(type->element, reader, visitor);
        }
        break;
    case MW_RECORD:
        for (uint32_t i = 0; i < type->field_count; i++) check(type->fields[i].type, reader, visitor);
        break;
    case MW_VALUE: mw_value_check(reader, visitor); break;
    }
}

mw_bytes mw_type_check(const mw_type *type, mw_reader *reader, const mw_ref_visitor *visitor) {
    mw_reader start = *reader;
    check(type, reader, visitor);
    if (start.left - reader->left > MW_MAX_VALUE_BYTES) mw_reader_fail(reader);
    return (mw_bytes){start.next, reader->failed ? 0 : start.left - reader->left};
}

bool mw_type_fits(const mw_type *type, mw_bytes bytes) {
    mw_reader reader = mw_reader_of(bytes);
    if (type) mw_type_check(type, &reader, NULL);
    return mw_reader_done(&reader);
}

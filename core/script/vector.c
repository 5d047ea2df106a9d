#include "script/vector.h"

#include <math.h>
#include <stdio.h>

#include "script/frozen.h"
#include "script/handle.h"
#include "vm/shapes.h"

/* The addresses of the first two are the metatables' keys in the registry. Both metatables have the third as a key. */
static const char writable_key, read_only_key, vector_mark;
/* Likewise for the shapes of vm/shapes.h, by whether they are read-only and whether they have a z. */
static const char shape_keys[2][2];

static const char *const axis_names[] = {"x", "y", "z"};

/* Every function that Lua calls here is a closure with these upvalues, which it reaches much faster than it could find
 * a name or look in the registry. */
enum { UP_VEC2 = 1, UP_VEC3, UPVALUES = UP_VEC3 };

typedef struct {
    double axes[3]; /* z is 0 in two dimensions */
    int size;
} vector;

void mw_vector_mark(lua_State *L, bool read_only) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, read_only ? &read_only_key : &writable_key);
    lua_setmetatable(L, -2);
    if (read_only) lua_setreadonly(L, -1);
}

bool mw_is_vector(lua_State *L, int index) {
    if (!lua_getmetatable(L, index)) return false;
    bool is_vector = lua_rawgetp(L, -1, &vector_mark) != LUA_TNIL;
    lua_pop(L, 2);
    return is_vector;
}

/* `shape` is the absolute index of a vec3's. */
static void read_slots(lua_State *L, int shape, int index, mw_slot_kind kinds[3], double axes[3]) {
    lua_readshape(L, shape, index, kinds, axes);
    if (kinds[0] != MW_SLOT_NIL) return;
    mw_thaw(L, index);
    lua_readshape(L, shape, -1, kinds, axes);
    lua_pop(L, 1);
}

static void read_slots_anywhere(lua_State *L, int index, mw_slot_kind kinds[3], double axes[3]) {
    index = lua_absindex(L, index);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &shape_keys[false][true]);
    read_slots(L, lua_gettop(L), index, kinds, axes);
    lua_pop(L, 1);
}

int mw_vector_read(lua_State *L, int index, double axes[3]) {
    mw_slot_kind kinds[3];
    read_slots_anywhere(L, index, kinds, axes);
    int count = 0;
    while (count < 3 && kinds[count] == MW_SLOT_NUMBER) count++;
    return count;
}

bool mw_has_axes(lua_State *L, int index) {
    mw_slot_kind kinds[3];
    read_slots_anywhere(L, index, kinds, (double[3]){0});
    return kinds[0] == MW_SLOT_NUMBER && kinds[1] == MW_SLOT_NUMBER && kinds[2] != MW_SLOT_OTHER;
}

/* Reads the axes of a table. Returns the index of the first one that is not a number, or -1 if all are. */
static int read_axes(lua_State *L, int index, vector *out) {
    mw_slot_kind kinds[3];
    *out = (vector){0};
    read_slots(L, lua_upvalueindex(UP_VEC3), index, kinds, out->axes);
    out->size = kinds[2] == MW_SLOT_NUMBER ? 3 : 2;
    return kinds[0] != MW_SLOT_NUMBER ? 0 : kinds[1] != MW_SLOT_NUMBER ? 1 : kinds[2] == MW_SLOT_OTHER ? 2 : -1;
}

/* In the checks below, `what` names the operation for an error. */
static vector check_vector(lua_State *L, int index, const char *what) {
    vector result;
    if (!lua_istable(L, index)) mw_raise(L, "%s needs a vector, not %s", what, mw_type_name(L, index));
    int faulty = read_axes(L, index, &result);
    if (faulty >= 0) mw_raise(L, "%s needs a vector, and this table's %s is not a number", what, axis_names[faulty]);
    return result;
}

static void check_same_size(lua_State *L, const vector *a, const vector *b, const char *what) {
    if (a->size != b->size)
        mw_raise(L, "%s needs vectors of one size, not a vec%d and a vec%d", what, a->size, b->size);
}

static double check_number(lua_State *L, int index, const char *what) {
    if (lua_type(L, index) != LUA_TNUMBER) mw_raise(L, "%s must be a number, not %s", what, mw_type_name(L, index));
    return lua_tonumber(L, index);
}

/* Raises for an argument past the last that a function takes, as every call of `mw` does. */
static void refuse_extra(lua_State *L, int last, const char *what) {
    for (int index = last + 1; index <= lua_gettop(L); index++) {
        if (!lua_isnil(L, index))
            mw_raise(L, "%s has too many arguments, and would ignore the %s", what, mw_type_name(L, index));
    }
}

/* Reads a method's `self`. The method takes `count` arguments, counting that. */
static vector check_self(lua_State *L, int count, const char *what) {
    if (!lua_istable(L, 1)) mw_raise(L, "%s needs a vector; did you write . for : ?", what);
    refuse_extra(L, count, what);
    return check_vector(L, 1, what);
}

/* Reads the second operand, which must have the size of the first. */
static vector check_other(lua_State *L, const vector *self, const char *what) {
    vector other = check_vector(L, 2, what);
    check_same_size(L, self, &other, what);
    return other;
}

void mw_vector_push(lua_State *L, const double axes[3], int size, bool read_only) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &shape_keys[read_only][size == 3]);
    for (int i = 0; i < size && i < 3; i++) lua_pushnumber(L, axes[i]);
    lua_fillshape(L, -1 - size, size);
    lua_replace(L, -2);
}

static int push_vector(lua_State *L, const vector *value) {
    for (int i = 0; i < value->size && i < 3; i++) lua_pushnumber(L, value->axes[i]);
    lua_fillshape(L, lua_upvalueindex(value->size == 3 ? UP_VEC3 : UP_VEC2), value->size);
    return 1;
}

static int vector_new(lua_State *L) {
    static const char *const names[] = {"mw.vec's x", "mw.vec's y", "mw.vec's z"};
    bool is_table = lua_istable(L, 1);
    refuse_extra(L, is_table ? 1 : 3, "mw.vec");
    vector result = is_table ? check_vector(L, 1, "mw.vec") : (vector){.size = lua_isnoneornil(L, 3) ? 2 : 3};
    for (int i = 0; !is_table && i < result.size && i < 3; i++) result.axes[i] = check_number(L, i + 1, names[i]);
    return push_vector(L, &result);
}

static int vector_add(lua_State *L) {
    vector a = check_vector(L, 1, "+"), b = check_other(L, &a, "+");
    for (int i = 0; i < 3; i++) a.axes[i] += b.axes[i];
    return push_vector(L, &a);
}

static int vector_subtract(lua_State *L) {
    vector a = check_vector(L, 1, "-"), b = check_other(L, &a, "-");
    for (int i = 0; i < 3; i++) a.axes[i] -= b.axes[i];
    return push_vector(L, &a);
}

static int vector_negate(lua_State *L) {
    vector a = check_vector(L, 1, "-");
    for (int i = 0; i < 3; i++) a.axes[i] = 0 - a.axes[i]; /* so that 0 does not become -0 */
    return push_vector(L, &a);
}

/* Reads an operand of * or /. A number stands for a vector that has it on every axis, and gets the size 0. */
static vector check_factor(lua_State *L, int index, const char *what) {
    if (lua_istable(L, index)) return check_vector(L, index, what);
    if (lua_type(L, index) != LUA_TNUMBER)
        mw_raise(L, "%s needs a number or a vector, not %s", what, mw_type_name(L, index));
    double number = lua_tonumber(L, index);
    return (vector){{number, number, number}};
}

static int scale(lua_State *L, bool divides) {
    const char *what = divides ? "/" : "*";
    vector a = check_factor(L, 1, what), b = check_factor(L, 2, what);
    if (a.size && b.size) check_same_size(L, &a, &b, what);
    if (!a.size) a.size = b.size;
    for (int i = 0; i < a.size && i < 3; i++) a.axes[i] = divides ? a.axes[i] / b.axes[i] : a.axes[i] * b.axes[i];
    return push_vector(L, &a);
}

static int vector_multiply(lua_State *L) {
    return scale(L, false);
}

static int vector_divide(lua_State *L) {
    return scale(L, true);
}

/* Whether the table at `whole` has every pair of the table at `part`. */
static bool has_all(lua_State *L, int whole, int part) {
    for (lua_pushnil(L); lua_next(L, part); lua_pop(L, 2)) {
        lua_pushvalue(L, -2);
        lua_rawget(L, whole);
        if (!lua_rawequal(L, -1, -2)) return false;
    }
    return true;
}

/* Lua calls this when a vector is compared with any table. It looks at every key, and not only at the axes, so that a
 * vector never equals some larger object that happens to be at the same place. */
static int vector_equal(lua_State *L) {
    mw_thaw(L, 1);
    mw_thaw(L, 2);
    lua_pushboolean(L, has_all(L, 3, 4) && has_all(L, 4, 3));
    return 1;
}

static int vector_tostring(lua_State *L) {
    vector a;
    if (read_axes(L, 1, &a) >= 0) {
        lua_pushliteral(L, "(not a vector)");
        return 1;
    }
    for (int i = 0; i < a.size && i < 3; i++) {
        char digits[32] = "nan"; /* C libraries differ in how they write it */
        if (!isnan(a.axes[i])) (void)snprintf(digits, sizeof digits, "%.14g", a.axes[i] + 0.0);
        lua_pushfstring(L, "%s%s%s", i ? ", " : "(", digits, i == a.size - 1 ? ")" : "");
    }
    lua_concat(L, a.size);
    return 1;
}

static double dot(const vector *a, const vector *b) {
    return a->axes[0] * b->axes[0] + a->axes[1] * b->axes[1] + a->axes[2] * b->axes[2];
}

/* A square root is rounded alike on every machine, so hypot is used only where the squares overflow or vanish. */
static double length(const vector *a) {
    double square = dot(a, a);
    return isnormal(square) || isnan(square) ? sqrt(square) : hypot(hypot(a->axes[0], a->axes[1]), a->axes[2]);
}

static int vector_length(lua_State *L) {
    vector a = check_self(L, 1, "length");
    lua_pushnumber(L, length(&a));
    return 1;
}

static int vector_distance(lua_State *L) {
    vector a = check_self(L, 2, "distance"), b = check_other(L, &a, "distance");
    for (int i = 0; i < 3; i++) a.axes[i] -= b.axes[i];
    lua_pushnumber(L, length(&a));
    return 1;
}

static int vector_dot(lua_State *L) {
    vector a = check_self(L, 2, "dot"), b = check_other(L, &a, "dot");
    lua_pushnumber(L, dot(&a, &b));
    return 1;
}

/* In two dimensions the product has only a z, which is returned as a number. */
static int vector_cross(lua_State *L) {
    vector a = check_self(L, 2, "cross"), b = check_other(L, &a, "cross"), product = {.size = 3};
    for (int i = 0; i < 3; i++)
        product.axes[i] = a.axes[(i + 1) % 3] * b.axes[(i + 2) % 3] - a.axes[(i + 2) % 3] * b.axes[(i + 1) % 3];
    if (a.size == 3) return push_vector(L, &product);
    lua_pushnumber(L, product.axes[2]);
    return 1;
}

/* A zero vector stays zero, so that moving towards a place that has been reached is no error. */
static int vector_unit(lua_State *L) {
    vector a = check_self(L, 1, "unit");
    double divisor = length(&a);
    for (int i = 0; i < 3 && divisor != 0; i++) a.axes[i] /= divisor;
    return push_vector(L, &a);
}

/* Rounding could make a fraction of 1 miss the far end, and with that leave a field's range. */
static int vector_lerp(lua_State *L) {
    vector a = check_self(L, 3, "lerp"), b = check_other(L, &a, "lerp");
    double fraction = check_number(L, 3, "lerp's fraction");
    for (int i = 0; i < 3; i++) a.axes[i] += (b.axes[i] - a.axes[i]) * fraction;
    return push_vector(L, fraction == 1 ? &b : &a);
}

static void push_upvalues(lua_State *L) {
    luaL_checkstack(L, UPVALUES + 1, NULL);
    for (int has_z = 0; has_z < 2; has_z++) lua_rawgetp(L, LUA_REGISTRYINDEX, &shape_keys[false][has_z]);
}

/* Adds functions to the table on top. */
static void add_functions(lua_State *L, const luaL_Reg *functions) {
    push_upvalues(L);
    luaL_setfuncs(L, functions, UPVALUES);
}

/* Gives the metatable on top the operators, and the mark of a vector. */
static void add_operators(lua_State *L) {
    static const luaL_Reg operators[] = {
        {"__add", vector_add},    {"__sub", vector_subtract}, {"__unm", vector_negate},        {"__eq", vector_equal},
        {"__div", vector_divide}, {"__mul", vector_multiply}, {"__tostring", vector_tostring}, {NULL, NULL},
    };
    add_functions(L, operators);
    lua_pushboolean(L, true);
    lua_rawsetp(L, -2, &vector_mark);
}

void mw_vector_push_constructor(lua_State *L) {
    push_upvalues(L);
    lua_pushcclosure(L, vector_new, UPVALUES);
}

static void register_shape(lua_State *L, int size, bool read_only) {
    lua_createtable(L, 0, size);
    for (int i = 0; i < size && i < 3; i++) {
        lua_pushinteger(L, i);
        lua_setfield(L, -2, axis_names[i]);
    }
    mw_vector_mark(L, read_only);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &shape_keys[read_only][size == 3]);
}

/* Completes the metatable on top, and registers it with its shapes. The writable kind must come first. [-1, +0] */
static void register_kind(lua_State *L, bool read_only) {
    static const luaL_Reg methods[] = {
        {"length", vector_length}, {"distance", vector_distance}, {"dot", vector_dot}, {"cross", vector_cross},
        {"unit", vector_unit},     {"lerp", vector_lerp},         {NULL, NULL},
    };
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, read_only ? &read_only_key : &writable_key);
    register_shape(L, 2, read_only);
    register_shape(L, 3, read_only);
    luaL_getsubtable(L, -1, "__index");
    add_functions(L, methods);
    lua_pop(L, 1);
    add_operators(L);
    lua_pop(L, 1);
}

void mw_vectors_open(lua_State *L) {
    lua_newtable(L);
    lua_pushliteral(L, "vector");
    lua_setfield(L, -2, "__metatable"); /* a mod that could reach the metatable could give every vector a __gc */
    register_kind(L, false);
    mw_push_read_only_metatable(L);
    register_kind(L, true);
}

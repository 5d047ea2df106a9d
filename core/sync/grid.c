#include "sync/grid.h"

#include <math.h>
#include <stdlib.h>

#include "base/cache.h"

/* Three coordinates share a key. Whatever lies further out falls into the outermost cubes. */
#define AXIS_BITS 21
#define AXIS_REACH ((1 << (AXIS_BITS - 1)) - 1)

#define CUBES_AT_ONCE 16
#define PREFETCHED_GROUPS 8  /* of positions; the processor prefetches the rest by itself */
#define ROUGHNESS 0x1p-20    /* well over the relative error of a distance in floats */
#define SMALLEST_ROUGH 1e-15 /* its square is still a normal float */

/* Zero lies in the middle of a cube, so that a world that is nearly flat fills one layer. */
static uint64_t step_of(const mw_grid *grid, double coordinate) {
    double step = coordinate / grid->side + (AXIS_REACH + 1.5);
    return step > 2 * AXIS_REACH + 1 ? 2 * AXIS_REACH + 1 : step >= 1 ? (uint64_t)step : 1;
}

/* A room's keys have the top bit, which keeps them from being 0. */
static uint64_t key_of(uint64_t x, uint64_t y, uint64_t z, uint64_t room) {
    uint64_t key = (x << AXIS_BITS | y) << AXIS_BITS | z;
    return room ? (key ^ room * 0x9E3779B97F4A7C15ULL) | 1ULL << 63 : key;
}

static void free_cube(mw_cube *cube) {
    free(cube->positions.items);
    free(cube->occupants.items);
    free(cube->moves.items);
    free(cube);
}

static void drop_if_empty(mw_grid *grid, mw_cube *cube) {
    if (cube->occupants.count) return;
    mw_map_remove(&grid->cubes, cube->key);
    free_cube(cube);
}

static void set_lane(mw_positions *positions, size_t lane, mw_point at) {
    positions->x[lane] = (float)at.x;
    positions->y[lane] = (float)at.y;
    positions->z[lane] = (float)at.z;
}

static void store_position(mw_cube *cube, const mw_entity *entity) {
    set_lane(&cube->positions.items[entity->place_in_cube / MW_LANES], entity->place_in_cube % MW_LANES, entity->at);
}

void mw_grid_remove(mw_grid *grid, mw_entity *entity) {
    mw_cube *cube = entity->cube;
    if (!cube) return;
    mw_entity *last = cube->occupants.items[--cube->occupants.count];
    last->place_in_cube = entity->place_in_cube;
    cube->occupants.items[last->place_in_cube] = last;
    store_position(cube, last);
    entity->cube = NULL;
    drop_if_empty(grid, cube);
}

static bool enter(mw_grid *grid, mw_entity *entity, uint64_t key) {
    mw_cube *cube = mw_map_get(&grid->cubes, key);
    if (!cube) cube = calloc(1, sizeof *cube);
    if (!cube) return false;
    cube->key = key;
    if (!mw_map_put(&grid->cubes, key, cube) || !MW_RESERVE(cube->positions, cube->occupants.count / MW_LANES + 1) ||
        !MW_PUSH(cube->occupants, entity)) {
        drop_if_empty(grid, cube);
        return false;
    }
    entity->cube = cube;
    entity->place_in_cube = (uint32_t)cube->occupants.count - 1;
    return true;
}

static bool record_move(mw_cube *cube, mw_entity *entity, mw_point from) {
    size_t place = cube->moves.count;
    if (!MW_RESERVE(cube->moves, place / MW_LANES + 1)) return false;
    mw_moves *moves = &cube->moves.items[cube->moves.count++ / MW_LANES];
    set_lane(&moves->from, place % MW_LANES, from);
    set_lane(&moves->to, place % MW_LANES, entity->at);
    moves->entities[place % MW_LANES] = entity;
    return true;
}

bool mw_grid_place(mw_grid *grid, mw_entity *entity, mw_point at, uint64_t room) {
    uint64_t steps[] = {step_of(grid, at.x), step_of(grid, at.y), step_of(grid, at.z)};
    for (int axis = 0; axis < 3; axis++) {
        if (!grid->low[axis] || steps[axis] < grid->low[axis]) grid->low[axis] = steps[axis];
        if (steps[axis] > grid->high[axis]) grid->high[axis] = steps[axis];
    }
    uint64_t key = key_of(steps[0], steps[1], steps[2], room);
    mw_point from = entity->cube ? entity->at : (mw_point){NAN, NAN, NAN};
    if (entity->cube && entity->cube->key != key) mw_grid_remove(grid, entity);
    if (!entity->cube && !enter(grid, entity, key)) return false;

    mw_cube *cube = entity->cube;
    entity->at = at;
    entity->moved = grid->round;
    store_position(cube, entity);
    if (cube->round != grid->round) cube->moves.count = 0;
    cube->round = grid->round;
    return record_move(cube, entity, from);
}

void mw_grid_clear(mw_grid *grid) {
    size_t cursor = 0;
    for (mw_cube *cube; (cube = mw_map_next(&grid->cubes, &cursor));) {
        for (size_t i = 0; i < cube->occupants.count; i++) cube->occupants.items[i]->cube = NULL;
        free_cube(cube);
    }
    mw_map_free(&grid->cubes);
    *grid = (mw_grid){.round = grid->round};
}

/* A sphere for tests in floats. Despite their rounding, a squared distance below `inner` is surely inside it, and one
 * above `outer` is surely outside. */
typedef struct {
    float x, y, z, inner, outer;
} rough_sphere;

typedef int32_t lane_flags __attribute__((vector_size(sizeof(mw_lanes))));

static rough_sphere roughen(mw_sphere sphere) {
    mw_point at = sphere.centre;
    double blur = (fabs(at.x) + fabs(at.y) + fabs(at.z) + sphere.radius) * ROUGHNESS + SMALLEST_ROUGH;
    double inner = sphere.radius > blur ? sphere.radius - blur : 0, outer = sphere.radius + blur;
    return (rough_sphere){(float)at.x, (float)at.y, (float)at.z, (float)(inner * inner), (float)(outer * outer)};
}

static mw_lanes squares_from(const rough_sphere *sphere, const mw_positions *positions) {
    mw_lanes x = positions->x - sphere->x, y = positions->y - sphere->y, z = positions->z - sphere->z;
    return x * x + y * y + z * z;
}

typedef struct {
    mw_sphere before, now;
    bool shifted;
    uint64_t round;
    mw_grid_fn *visit;
    void *context;
    rough_sphere rough_before, rough_now;
    rough_sphere wide_before, wide_now; /* with their margins */
    rough_sphere rough_both;            /* what is surely inside or outside this is so for both `before` and `now` */
} comparison;

typedef union {
    lane_flags lanes;
    uint64_t halves[2];
} lane_bits;

/* A bit for each of the first `count` lanes that is not set. */
static unsigned unset_lanes(lane_flags flags, size_t count) {
    lane_bits bits = {~flags & (lane_flags){1, 2, 4, 8}};
    uint64_t pair = bits.halves[0] | bits.halves[1];
    return (unsigned)(pair | pair >> 32) & ~(~0U << (count < MW_LANES ? count : MW_LANES));
}

static bool all_set(lane_flags flags) {
    lane_bits bits = {flags};
    return (bits.halves[0] & bits.halves[1]) == UINT64_MAX;
}

static void compare_moves(const comparison *work, const mw_cube *cube) {
    for (size_t first = 0, count = cube->moves.count; first < count; first += MW_LANES) {
        const mw_moves *moves = &cube->moves.items[first / MW_LANES];
        lane_flags were_inside = squares_from(&work->rough_before, &moves->from) < work->rough_before.inner;
        lane_flags are_outside = squares_from(&work->rough_now, &moves->to) > work->rough_now.outer;
        for (unsigned rest = unset_lanes(were_inside | are_outside, count - first); rest; rest &= rest - 1) {
            mw_entity *entity = moves->entities[__builtin_ctz(rest)];
            if (mw_within(entity->at, work->now)) work->visit(work->context, entity, true);
        }
    }
}

/* Tests the group of four occupants from `first` on, of which some are near the sphere's edge. */
static void compare_near_edge(const comparison *work, const mw_cube *cube, size_t first) {
    const rough_sphere *from = &work->rough_before, *to = &work->rough_now;
    const mw_positions *positions = &cube->positions.items[first / MW_LANES];
    mw_lanes were = squares_from(from, positions), are = squares_from(to, positions);
    lane_flags cannot_enter = (were < from->inner) | (are > to->outer);
    lane_flags cannot_leave = (were > work->wide_before.outer) | (are < work->wide_now.inner);
    for (unsigned rest = unset_lanes(cannot_enter & cannot_leave, cube->occupants.count - first); rest;
         rest &= rest - 1) {
        mw_entity *entity = cube->occupants.items[first + (size_t)__builtin_ctz(rest)];
        bool enters = mw_within(entity->at, work->now) && !mw_within(entity->at, work->before);
        bool leaves =
            mw_within(entity->at, mw_with_margin(work->before)) && !mw_within(entity->at, mw_with_margin(work->now));
        if ((enters || leaves) && entity->moved != work->round) work->visit(work->context, entity, enters);
    }
}

static void compare_cube(const comparison *work, const mw_cube *cube) {
    if (cube->round == work->round) compare_moves(work, cube);
    if (!work->shifted) return;
    const rough_sphere both = work->rough_both;
    const mw_positions *positions = cube->positions.items;
    for (size_t first = 0, count = cube->occupants.count; first < count; first += MW_LANES) {
        mw_lanes squares = squares_from(&both, positions++);
        if (!all_set((squares < both.inner) | (squares > both.outer))) compare_near_edge(work, cube, first);
    }
}

/* All the cubes are prefetched before the first is read, so that the waits for memory overlap. */
static void compare_cubes(const comparison *work, const mw_cube *const *cubes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (work->shifted) mw_prefetch(cubes[i]->positions.items, PREFETCHED_GROUPS * sizeof(mw_positions));
        if (cubes[i]->round == work->round) mw_prefetch(cubes[i]->moves.items, sizeof(mw_moves));
    }
    for (size_t i = 0; i < count; i++) compare_cube(work, cubes[i]);
}

static void compare_in_room(const mw_grid *grid, const comparison *work, mw_sphere sphere, uint64_t room) {
    const double middle[] = {sphere.centre.x, sphere.centre.y, sphere.centre.z}, reach = sphere.radius;
    uint64_t low[3], high[3], cubes = 1;
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = step_of(grid, middle[axis] - reach);
        high[axis] = step_of(grid, middle[axis] + reach);
        if (low[axis] < grid->low[axis]) low[axis] = grid->low[axis];
        if (high[axis] > grid->high[axis]) high[axis] = grid->high[axis];
        if (low[axis] > high[axis]) return;
        cubes *= high[axis] - low[axis] + 1;
    }
    if (cubes > grid->cubes.count) {
        size_t cursor = 0;
        for (const mw_cube *cube; (cube = mw_map_next(&grid->cubes, &cursor));) compare_cube(work, cube);
        return;
    }
    const mw_cube *found[CUBES_AT_ONCE];
    size_t count = 0;
    for (uint64_t x = low[0]; x <= high[0]; x++) {
        for (uint64_t y = low[1]; y <= high[1]; y++) {
            for (uint64_t z = low[2]; z <= high[2]; z++) {
                found[count] = mw_map_get(&grid->cubes, key_of(x, y, z, room));
                if (found[count]) mw_prefetch(found[count++], sizeof(mw_cube));
                if (count < CUBES_AT_ONCE) continue;
                compare_cubes(work, found, count);
                count = 0;
            }
        }
    }
    compare_cubes(work, found, count);
}

static void compare_around(const mw_grid *grid, const comparison *work, mw_sphere sphere, uint64_t room) {
    compare_in_room(grid, work, sphere, 0);
    if (room) compare_in_room(grid, work, sphere, room);
}

void mw_grid_compare(const mw_grid *grid, const mw_sphere *before, mw_sphere now, uint64_t room, mw_grid_fn *visit,
                     void *context) {
    mw_sphere last = before ? *before : (mw_sphere){{NAN, NAN, NAN}};
    mw_point from = last.centre, to = now.centre;
    double shift = fabs(to.x - from.x) + fabs(to.y - from.y) + fabs(to.z - from.z) + fabs(now.radius - last.radius);
    rough_sphere nowhere = {.inner = -1, .outer = -1};
    comparison work = {last,        now, shift != 0, grid->round, visit, context, before ? roughen(last) : nowhere,
                       roughen(now)};
    work.wide_before = before ? roughen(mw_with_margin(last)) : nowhere;
    work.wide_now = roughen(mw_with_margin(now));
    work.rough_both = roughen(mw_with_margin((mw_sphere){to, now.radius + shift}));
    work.rough_both.inner = roughen((mw_sphere){to, now.radius > shift ? now.radius - shift : 0}).inner;
    bool near = shift <= grid->side / 8;
    compare_around(grid, &work, near && work.shifted ? mw_with_margin((mw_sphere){to, now.radius + shift}) : now, room);
    if (before && !near) compare_around(grid, &work, mw_with_margin(last), room);
}

/* Entities by position, in cubes of one size that exist only while something is in them. */
#ifndef MW_SYNC_GRID_H
#define MW_SYNC_GRID_H

#include "world/world.h"

typedef struct {
    mw_point centre;
    double radius;
} mw_sphere;

static inline double mw_distance_squared(mw_point from, mw_point to) {
    double x = to.x - from.x, y = to.y - from.y, z = to.z - from.z;
    return x * x + y * y + z * z;
}

/* False if a coordinate is not a number. */
static inline bool mw_within(mw_point at, mw_sphere sphere) {
    return mw_distance_squared(sphere.centre, at) <= sphere.radius * sphere.radius;
}

/* What has come into a focus stays in view a little beyond its radius, so that it does not flicker at the edge. */
static inline mw_sphere mw_with_margin(mw_sphere sphere) {
    return (mw_sphere){sphere.centre, sphere.radius * (1 + MW_FOCUS_MARGIN)};
}

#define MW_LANES 4
typedef float mw_lanes __attribute__((vector_size(MW_LANES * sizeof(float))));

/* Roughly where some occupants are. */
typedef struct {
    mw_lanes x, y, z;
} mw_sketch;

/* Some moves, as roughly. */
typedef struct {
    mw_sketch from, to;
    mw_entity *entities[MW_LANES];
} mw_moves;

typedef struct mw_cube {
    uint64_t key;
    MW_VEC(mw_entity *) occupants;
    MW_VEC(mw_sketch) sketches; /* of them, in order, since a focus that moves looks at them all; `count` is unused */
    uint64_t round;
    MW_VEC(mw_moves) moves; /* that ended here, in that round; `count` is of single ones */
} mw_cube;

/* Zero it, then set `side`. */
typedef struct {
    mw_map cubes;
    double side;
    uint64_t round;
    uint64_t low[3], high[3]; /* no cube lies beyond these steps */
} mw_grid;

/* Names the cube that holds a point. Cubes with near keys are near each other. */
uint64_t mw_grid_key(const mw_grid *grid, mw_point at);
/* Adds or moves an entity. False means out of memory. */
bool mw_grid_place(mw_grid *grid, mw_entity *entity, mw_point at);
void mw_grid_remove(mw_grid *grid, mw_entity *entity);
/* Empties the grid, and frees its memory. */
void mw_grid_clear(mw_grid *grid);

typedef void mw_grid_fn(void *context, mw_entity *entity, bool inside);

/* For a sphere that was `before` in the last round and is `now`: visits what has come inside, and what is
 * now beyond the margin without having moved itself. With `before` NULL, all that is inside is new.
 * It may visit an entity twice. */
void mw_grid_compare(const mw_grid *grid, const mw_sphere *before, mw_sphere now, mw_grid_fn *visit, void *context);

#endif

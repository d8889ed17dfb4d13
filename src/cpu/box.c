#include "cpu/box.h"

#include "core/arithmetic.h"
#include "core/element.h"

typedef struct {
    int64_t extent, to, from;
} loop;

typedef void block_kernel(const sw_rows *);

/* Below this many elements along an axis, vectors along it are mostly empty. */
enum { SHORT_LOOP = 4, ROWS_AHEAD = 2, STAGE_SIDE = 32 };

/* Orders the loops by the destination, fastest first, and joins those that continue each other. */
static int order_loops(loop loops[SW_BOX_AXES], const int64_t *extent, const sw_strides *to,
                       const sw_strides *from) {
    int count = 0, joined = 0;
    for (int axis = 0; axis < SW_BOX_AXES; axis++) {
        if (extent[axis] == 1) continue;
        loop next = {extent[axis], to->stride[axis], from->stride[axis]};
        int i = count++;
        for (; i > 0 && sw_abs(loops[i - 1].to) > sw_abs(next.to); i--) loops[i] = loops[i - 1];
        loops[i] = next;
    }
    for (int i = 0; i < count; i++) {
        loop *inner = &loops[joined ? joined - 1 : 0];
        if (joined && loops[i].to == inner->to * inner->extent &&
            loops[i].from == inner->from * inner->extent)
            inner->extent *= loops[i].extent;
        else loops[joined++] = loops[i];
    }
    for (int i = joined; i < SW_BOX_AXES; i++) loops[i] = (loop){1, 0, 0};
    return joined;
}

static void swap_loops(loop *a, loop *b) {
    loop kept = *a;
    *a = *b;
    *b = kept;
}

/* The f32 kernel for the two inner loops, if any, given the sizes of the elements. A transposition
 * brings its loop inward. */
static block_kernel *choose_kernel(const sw_kernels *kernels, loop *loops, int64_t to_size,
                                   int64_t from_size) {
    if (loops[0].to != to_size) return NULL;
    if (loops[0].from == from_size) return kernels->copy;
    if (loops[0].from == 2 * from_size && to_size == 4) return kernels->copy_evens;
    for (int i = 1; i < SW_BOX_AXES; i++)
        if (loops[i].from == from_size &&
            sw_min(loops[i].extent, kernels->lanes) * sw_min(loops[0].extent, kernels->lanes) >=
                (int64_t)2 * kernels->lanes) {
            swap_loops(&loops[1], &loops[i]);
            return kernels->transpose;
        }
    return NULL;
}

/* A change of type and of order at once goes through a small buffer of f32, a tile at a time. */
static void copy_staged(const sw_kernels *kernels, block_kernel *kernel, const sw_rows *block,
                        sw_type to_type, sw_type from_type) {
    _Alignas(SW_LINE_BYTES) float buffer[2 * STAGE_SIDE * STAGE_SIDE];
    const int64_t pitch = (int64_t)2 * STAGE_SIDE * 4, to_size = sw_type_size(to_type),
                  from_size = sw_type_size(from_type);
    const bool transposes = kernel == kernels->transpose;
    for (int64_t row = 0; row < block->rows; row += STAGE_SIDE)
        for (int64_t column = 0; column < block->columns; column += STAGE_SIDE) {
            sw_rows in = {.to = (char *)buffer,
                          .from = block->from +
                                  (transposes ? column * block->from_pitch + row * from_size
                                              : row * block->from_pitch + 2 * column * from_size),
                          .rows = sw_min(STAGE_SIDE, block->rows - row),
                          .columns = sw_min(STAGE_SIDE, block->columns - column),
                          .to_pitch = pitch,
                          .from_pitch = block->from_pitch};
            const sw_rows out = {.to = block->to + row * block->to_pitch + column * to_size,
                                 .from = (const char *)buffer,
                                 .rows = in.rows,
                                 .columns = in.columns,
                                 .to_pitch = block->to_pitch,
                                 .from_pitch = pitch};
            if (from_type == SW_F32) {
                kernel(&in);
                kernels->narrow[to_type](&out);
                continue;
            }
            in.rows = transposes ? out.columns : out.rows;
            in.columns = transposes ? out.rows : 2 * out.columns - 1;
            kernels->widen[from_type](&in);
            kernel(&out);
        }
}

static void copy_elements(const sw_rows *block, loop inner, sw_type to_type, sw_type from_type) {
    for (int64_t row = 0; row < block->rows; row++) {
        char *to = block->to + row * block->to_pitch;
        const char *from = block->from + row * block->from_pitch;
        if (to_type == SW_F32 && from_type == SW_F32)
            for (int64_t i = 0; i < inner.extent; i++)
                memcpy(to + i * inner.to, from + i * inner.from, sizeof(float));
        else if (sw_is_integer(to_type))
            for (int64_t i = 0; i < inner.extent; i++)
                sw_store_wide(to_type, to + i * inner.to, sw_load(SW_F32, from + i * inner.from));
        else
            for (int64_t i = 0; i < inner.extent; i++)
                sw_store(to_type, to + i * inner.to, sw_load(from_type, from + i * inner.from));
    }
}

void sw_copy_box(const sw_kernels *kernels, const int64_t extent[SW_BOX_AXES], void *to,
                 const sw_strides *to_strides, const void *from, const sw_strides *from_strides) {
    static const float zero = 0;
    static const sw_strides everywhere = {SW_F32, {0}};
    for (int axis = 0; axis < SW_BOX_AXES; axis++)
        if (extent[axis] == 0) return;
    bool zeros = !from;
    if (zeros) {
        from = &zero;
        from_strides = &everywhere;
    }
    loop loops[SW_BOX_AXES];
    order_loops(loops, extent, to_strides, from_strides);
    const sw_type to_type = to_strides->type, from_type = from_strides->type;
    block_kernel *kernel =
        !zeros ? choose_kernel(kernels, loops, sw_type_size(to_type), sw_type_size(from_type))
        : loops[0].to == 4 ? kernels->zero
                           : NULL;
    const bool transposes = kernel == kernels->transpose,
               fused = transposes && kernels->widen_transposed[from_type];
    const bool staged = kernel && kernel != kernels->copy && to_type != from_type && !fused;
    if (fused) kernel = kernels->widen_transposed[from_type];
    if (kernel == kernels->copy && to_type != from_type)
        kernel = to_type == SW_F32 ? kernels->widen[from_type] : kernels->narrow[to_type];
    if (!kernel && loops[0].extent < SHORT_LOOP && loops[1].extent > loops[0].extent)
        swap_loops(&loops[0], &loops[1]);
    sw_rows block = {.rows = loops[1].extent, .columns = loops[0].extent, .to_pitch = loops[1].to};
    block.from_pitch = transposes ? loops[0].from : loops[1].from;
    /* Short runs, far apart, are more than the hardware can see coming. */
    if (sw_abs(block.from_pitch) > sw_abs(block.to_pitch))
        block.from_ahead = ROWS_AHEAD * loops[2].from;
    else block.to_ahead = ROWS_AHEAD * loops[2].to;

    for (int64_t k = 0; k < loops[4].extent; k++)
        for (int64_t j = 0; j < loops[3].extent; j++)
            for (int64_t i = 0; i < loops[2].extent; i++) {
                block.to = (char *)to + (k * loops[4].to + j * loops[3].to + i * loops[2].to);
                block.from = (const char *)from +
                             (k * loops[4].from + j * loops[3].from + i * loops[2].from);
                if (staged) copy_staged(kernels, kernel, &block, to_type, from_type);
                else if (kernel) kernel(&block);
                else copy_elements(&block, loops[0], to_type, from_type);
            }
}

sw_strides sw_dense_strides(const int64_t extent[SW_BOX_AXES], bool channels_last) {
    sw_strides strides = {.type = SW_F32};
    int64_t step = channels_last ? 4 * extent[SW_C] : 4;
    for (int a = SW_W; a >= SW_N; step *= extent[a--]) strides.stride[a] = step;
    strides.stride[SW_C] = channels_last ? 4 : step;
    return strides;
}

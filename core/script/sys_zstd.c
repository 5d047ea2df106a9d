/* `moonwire.sys.zstd`: compresses the chunks of a download, each as a Zstandard frame of its own.
 * A frame can refer to a prefix that both ends have, so a new version of a file costs little more than its changes. */
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "script/libraries.h"
#include "vm/errors.h"
#include "vm/stack.h"

/* The higher level finds more of a prefix. The lower one is for bulk, which must not cost the tick much. */
enum { BULK_LEVEL = 1, PREFIX_LEVEL = 3 };

static mw_bytes optional_bytes(lua_State *L, int index) {
    return lua_isnoneornil(L, index) ? (mw_bytes){0} : mw_check_bytes(L, index);
}

/* `size` is what zstd returned, so it may be an error code. Any error but a shortage of memory gives no result. */
static int push_result(lua_State *L, luaL_Buffer *buffer, size_t size) {
    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation) mw_raise_no_memory(L);
    if (ZSTD_isError(size)) return 0;
    luaL_pushresultsize(buffer, size);
    return 1;
}

/* (data, prefix) */
static int sys_compress(lua_State *L) {
    mw_bytes data = mw_check_bytes(L, 1), prefix = optional_bytes(L, 2);
    luaL_Buffer buffer;
    char *out = luaL_buffinitsize(L, &buffer, data.size);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context) mw_raise_no_memory(L);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, prefix.size ? PREFIX_LEVEL : BULK_LEVEL);
    size_t size = ZSTD_CCtx_refPrefix(context, prefix.data, prefix.size);
    if (!ZSTD_isError(size)) size = ZSTD_compress2(context, out, data.size, data.data, data.size);
    ZSTD_freeCCtx(context);
    return push_result(L, &buffer, size);
}

/* Whether the bytes are exactly one frame of today's format. This keeps a peer away from zstd's legacy decoders. */
static bool is_one_frame(mw_bytes frame) {
    static const uint8_t magic[] = {0x28, 0xB5, 0x2F, 0xFD};
    return frame.size > sizeof magic && memcmp(frame.data, magic, sizeof magic) == 0 &&
           ZSTD_findFrameCompressedSize(frame.data, frame.size) == frame.size;
}

/* (frame, most, prefix) */
static int sys_decompress(lua_State *L) {
    mw_bytes frame = mw_check_bytes(L, 1), prefix = optional_bytes(L, 3);
    size_t most = (size_t)mw_check_unsigned(L, 2, INT32_MAX);
    if (!is_one_frame(frame)) return 0;
    luaL_Buffer buffer;
    char *out = luaL_buffinitsize(L, &buffer, most);
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context) mw_raise_no_memory(L);
    size_t size = ZSTD_DCtx_refPrefix(context, prefix.data, prefix.size);
    if (!ZSTD_isError(size)) size = ZSTD_decompressDCtx(context, out, most, frame.data, frame.size);
    ZSTD_freeDCtx(context);
    return push_result(L, &buffer, size);
}

const luaL_Reg mw_sys_zstd[] = {{"decompress", sys_decompress}, {NULL, NULL}};
/* Only a server adds this, so that a client can be linked without the compressor. */
const luaL_Reg mw_sys_zstd_compression[] = {{"compress", sys_compress}, {NULL, NULL}};

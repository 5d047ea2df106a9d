/* `moonwire.wav`: reads a WAV file through SDL2, which also converts it to the format of moonwire.h. */
#include <lauxlib.h>

#include "app/app.h"
#include "app/sdl.h"

#define MAX_SECONDS 1800
#define MIN_RATE 4000
#define MAX_RATE 384000
#define READ_BYTES 65536

static uint32_t bytes_per_second(const SDL_AudioSpec *spec) {
    return (uint32_t)SDL_AUDIO_BITSIZE(spec->format) / 8 * spec->channels * (uint32_t)spec->freq;
}

/* Returns a stream that holds the converted sound, or NULL. SDL sizes its working buffer with an int, so it is given a
 * second at a time. */
static SDL_AudioStream *convert(const SDL_AudioSpec *spec, const uint8_t *data, size_t size) {
    SDL_AudioStream *stream =
        mw_sdl.NewAudioStream(spec->format, spec->channels, spec->freq, AUDIO_S16SYS, 1, MW_VOICE_RATE);
    if (!stream) return NULL;
    bool ok = true;
    for (size_t at = 0, step = bytes_per_second(spec); ok && at < size; at += step)
        ok = mw_sdl.AudioStreamPut(stream, data + at, (int)SDL_min(step, size - at)) == 0;
    if (ok && mw_sdl.AudioStreamFlush(stream) == 0) return stream;
    mw_sdl.FreeAudioStream(stream);
    return NULL;
}

static int wav_decode(lua_State *L) {
    size_t file_size;
    const char *file = luaL_checklstring(L, 1, &file_size);
    luaL_argcheck(L, file_size <= INT32_MAX, 1, "too large");
    if (!mw_sdl_load()) return mw_sdl_push_problem(L, MW_SDL_MISSING);
    SDL_AudioSpec spec;
    uint8_t *data;
    uint32_t size;
    if (!mw_sdl.LoadWAV_RW(mw_sdl.RWFromConstMem(file, (int)file_size), true, &spec, &data, &size))
        return mw_sdl_push_problem(L, mw_sdl.GetError());
    bool is_usable = spec.freq >= MIN_RATE && spec.freq <= MAX_RATE && size / bytes_per_second(&spec) < MAX_SECONDS;
    SDL_AudioStream *stream = is_usable ? convert(&spec, data, size) : NULL;
    mw_sdl.FreeWAV(data);
    if (!is_usable)
        return mw_sdl_push_problem(L, "it must be under 30 minutes long, at a rate from 4,000 to 384,000 Hz");
    if (!stream) return mw_sdl_push_problem(L, mw_sdl.GetError());
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    for (int got; (got = mw_sdl.AudioStreamGet(stream, luaL_prepbuffsize(&buffer, READ_BYTES), READ_BYTES)) > 0;)
        luaL_addsize(&buffer, (size_t)got);
    mw_sdl.FreeAudioStream(stream);
    luaL_pushresult(&buffer);
    return 1;
}

int luaopen_moonwire_wav(lua_State *L) {
    static const luaL_Reg functions[] = {{"decode", wav_decode}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}

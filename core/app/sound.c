/* `moonwire.sound`: the sound devices, and reading WAV files, through SDL2. All sound is in the format of moonwire.h.
 *
 * SDL is loaded at the first use, so a server runs without it. The little of its frozen ABI that is needed is declared
 * here, because the package with its headers would add some fifty graphics packages to every build. */
#include <fcntl.h>
#include <lauxlib.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "app/app.h"
#include "os/library.h"

#define LIBRARY "libSDL2-2.0.so.0"
#define DEVICE "moonwire.sound"
#define DEVICE_SAMPLES 512 /* that a device takes or gives at a time */
#define MAX_WAV_S 1800

enum { SDL_INIT_AUDIO = 0x10, SDL_AUDIO_STOPPED = 0 };
#define SDL_AUDIO_S16SYS (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0x8010 : 0x9010)

typedef struct {
    int rate;
    uint16_t format;
    uint8_t channels, silence;
    uint16_t samples, padding;
    uint32_t size;
    void (*callback)(void *user, uint8_t *stream, int size);
    void *user;
} sdl_audio_spec;

static struct {
    const char *(*GetError)(void);
    int (*SetHint)(const char *name, const char *value);
    int (*InitSubSystem)(uint32_t flags);
    void (*QuitSubSystem)(uint32_t flags);
    uint32_t (*OpenAudioDevice)(const char *name, int is_capture, const sdl_audio_spec *wanted, sdl_audio_spec *got,
                                int allowed_changes);
    void (*PauseAudioDevice)(uint32_t device, int is_paused);
    void (*CloseAudioDevice)(uint32_t device);
    int (*GetAudioDeviceStatus)(uint32_t device);
    uint32_t (*GetQueuedAudioSize)(uint32_t device);
    int (*QueueAudio)(uint32_t device, const void *data, uint32_t size);
    uint32_t (*DequeueAudio)(uint32_t device, void *data, uint32_t size);
    void *(*RWFromConstMem)(const void *data, int size);
    sdl_audio_spec *(*LoadWAV_RW)(void *source, int frees_source, sdl_audio_spec *spec, uint8_t **data, uint32_t *size);
    void (*FreeWAV)(uint8_t *data);
    void *(*NewAudioStream)(uint16_t format, uint8_t channels, int rate, uint16_t new_format, uint8_t new_channels,
                            int new_rate);
    int (*AudioStreamPut)(void *stream, const void *data, int size);
    int (*AudioStreamFlush)(void *stream);
    int (*AudioStreamGet)(void *stream, void *data, int size);
    void (*FreeAudioStream)(void *stream);
} sdl;

#define SYMBOL(name) \
    { "SDL_" #name, &sdl.name }

static bool load_sdl(void) {
    static const mw_symbol symbols[] = {
        SYMBOL(GetError),           SYMBOL(SetHint),          SYMBOL(InitSubSystem),    SYMBOL(QuitSubSystem),
        SYMBOL(OpenAudioDevice),    SYMBOL(PauseAudioDevice), SYMBOL(CloseAudioDevice), SYMBOL(GetAudioDeviceStatus),
        SYMBOL(GetQueuedAudioSize), SYMBOL(QueueAudio),       SYMBOL(DequeueAudio),     SYMBOL(RWFromConstMem),
        SYMBOL(LoadWAV_RW),         SYMBOL(FreeWAV),          SYMBOL(NewAudioStream),   SYMBOL(AudioStreamPut),
        SYMBOL(AudioStreamFlush),   SYMBOL(AudioStreamGet),   SYMBOL(FreeAudioStream)};
    return mw_library_load(LIBRARY, symbols, sizeof symbols / sizeof *symbols);
}

static int push_problem(lua_State *L, const char *problem) {
    lua_pushnil(L);
    lua_pushstring(L, problem);
    return 2;
}

#define NO_SDL LIBRARY " cannot be loaded; install libsdl2-2.0-0"

/* The sound libraries print their complaints, which would land on the game's screen. Their threads must not get the
 * watchdog's signal. So standard error and the signals are set aside while a device opens. */
static uint32_t open_quietly(bool is_capture, char *problem, size_t size) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int terminal = isatty(STDERR_FILENO) ? dup(STDERR_FILENO) : -1, nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (terminal >= 0 && nowhere >= 0) dup2(nowhere, STDERR_FILENO);

    sdl.SetHint("SDL_NO_SIGNAL_HANDLERS", "1");
    sdl.SetHint("SDL_AUDIO_DEVICE_APP_NAME", "Moonwire");
    sdl_audio_spec wanted = {MW_VOICE_RATE, SDL_AUDIO_S16SYS, 1, .samples = DEVICE_SAMPLES};
    bool has_driver = sdl.InitSubSystem(SDL_INIT_AUDIO) == 0;
    uint32_t device = has_driver ? sdl.OpenAudioDevice(NULL, is_capture, &wanted, NULL, 0) : 0;
    if (device) sdl.PauseAudioDevice(device, false);
    else (void)snprintf(problem, size, "no device could be opened (%s)", sdl.GetError());
    if (!device && has_driver) sdl.QuitSubSystem(SDL_INIT_AUDIO);

    if (terminal >= 0) dup2(terminal, STDERR_FILENO);
    if (terminal >= 0) close(terminal);
    if (nowhere >= 0) close(nowhere);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return device;
}

static int sound_open(lua_State *L) {
    static const char *const kinds[] = {"speakers", "microphone", NULL};
    bool is_capture = luaL_checkoption(L, 1, NULL, kinds);
    if (!load_sdl()) return push_problem(L, NO_SDL);
    uint32_t *device = lua_newuserdatauv(L, sizeof *device, 0);
    char problem[300];
    *device = open_quietly(is_capture, problem, sizeof problem);
    luaL_setmetatable(L, DEVICE);
    return *device ? 1 : push_problem(L, problem);
}

static uint32_t *check_device(lua_State *L) {
    return luaL_checkudata(L, 1, DEVICE);
}

static int device_queued(lua_State *L) {
    uint32_t device = *check_device(L);
    if (sdl.GetAudioDeviceStatus(device) == SDL_AUDIO_STOPPED) return push_problem(L, "the device has gone");
    lua_pushinteger(L, (lua_Integer)(sdl.GetQueuedAudioSize(device) / sizeof(int16_t)));
    return 1;
}

static int device_write(lua_State *L) {
    size_t size;
    const char *samples = luaL_checklstring(L, 2, &size);
    if (sdl.QueueAudio(*check_device(L), samples, (uint32_t)size) != 0) return push_problem(L, sdl.GetError());
    lua_pushboolean(L, true);
    return 1;
}

static int device_read(lua_State *L) {
    uint32_t device = *check_device(L), size = sdl.GetQueuedAudioSize(device);
    luaL_Buffer buffer;
    char *samples = luaL_buffinitsize(L, &buffer, size);
    luaL_pushresultsize(&buffer, sdl.DequeueAudio(device, samples, size));
    return 1;
}

static int device_close(lua_State *L) {
    uint32_t *device = check_device(L);
    if (!*device) return 0;
    sdl.CloseAudioDevice(*device);
    sdl.QuitSubSystem(SDL_INIT_AUDIO);
    *device = 0;
    return 0;
}

/* Returns a stream that holds the sound in Moonwire's format, or NULL. */
static void *convert(const sdl_audio_spec *spec, const uint8_t *data, uint32_t size) {
    void *stream = sdl.NewAudioStream(spec->format, spec->channels, spec->rate, SDL_AUDIO_S16SYS, 1, MW_VOICE_RATE);
    if (stream && sdl.AudioStreamPut(stream, data, (int)size) == 0 && sdl.AudioStreamFlush(stream) == 0) return stream;
    if (stream) sdl.FreeAudioStream(stream);
    return NULL;
}

static int sound_decode_wav(lua_State *L) {
    size_t file_size;
    const char *file = luaL_checklstring(L, 1, &file_size);
    luaL_argcheck(L, file_size <= INT32_MAX, 1, "too large");
    if (!load_sdl()) return push_problem(L, NO_SDL);
    sdl_audio_spec spec;
    uint8_t *data;
    uint32_t size;
    if (!sdl.LoadWAV_RW(sdl.RWFromConstMem(file, (int)file_size), true, &spec, &data, &size))
        return push_problem(L, sdl.GetError());
    uint32_t seconds = size / ((spec.format & 0xFFU) / 8 * spec.channels) / (uint32_t)spec.rate;
    bool is_usable = seconds < MAX_WAV_S && spec.rate >= 4000 && spec.rate <= 384000;
    void *stream = is_usable ? convert(&spec, data, size) : NULL;
    sdl.FreeWAV(data);
    if (!is_usable) return push_problem(L, "it must be under 30 minutes long, at a rate from 4,000 to 384,000 Hz");
    if (!stream) return push_problem(L, sdl.GetError());
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    for (int got; (got = sdl.AudioStreamGet(stream, luaL_prepbuffsize(&buffer, 65536), 65536)) > 0;)
        luaL_addsize(&buffer, (size_t)got);
    sdl.FreeAudioStream(stream);
    luaL_pushresult(&buffer);
    return 1;
}

int luaopen_moonwire_sound(lua_State *L) {
    static const luaL_Reg methods[] = {{"queued", device_queued}, {"write", device_write}, {"read", device_read},
                                       {"close", device_close},   {"__gc", device_close},  {NULL, NULL}};
    static const luaL_Reg functions[] = {{"open", sound_open}, {"decode_wav", sound_decode_wav}, {NULL, NULL}};
    luaL_newmetatable(L, DEVICE);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    luaL_newlib(L, functions);
    lua_pushinteger(L, MW_VOICE_RATE);
    lua_setfield(L, -2, "RATE");
    return 1;
}

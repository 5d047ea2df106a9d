/* `moonwire.sound`: the sound devices, through SDL2. All sound is in the format of moonwire.h. */
#include <fcntl.h>
#include <lauxlib.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "app/app.h"
#include "app/sdl.h"
#include "vm/stack.h"

#define DEVICE "moonwire.sound"
#define DEVICE_SAMPLES 512 /* that a device takes or gives at a time */

/* The sound libraries print their complaints, which would land on the game's screen. Their threads must not get the
 * watchdog's signal. So standard error and the signals are shut off while a device opens. */
static uint32_t open_quietly(bool is_capture, char *problem, size_t size) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int terminal = isatty(STDERR_FILENO) ? dup(STDERR_FILENO) : -1, nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (terminal >= 0 && nowhere >= 0) dup2(nowhere, STDERR_FILENO);

    mw_sdl.SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    mw_sdl.SetHint(SDL_HINT_AUDIO_DEVICE_APP_NAME, "Moonwire");
    SDL_AudioSpec wanted = {.freq = MW_VOICE_RATE, .format = AUDIO_S16SYS, .channels = 1, .samples = DEVICE_SAMPLES};
    bool has_driver = mw_sdl.InitSubSystem(SDL_INIT_AUDIO) == 0;
    uint32_t device = has_driver ? mw_sdl.OpenAudioDevice(NULL, is_capture, &wanted, NULL, 0) : 0;
    if (device) mw_sdl.PauseAudioDevice(device, false);
    else (void)snprintf(problem, size, "no device could be opened (%s)", mw_sdl.GetError());
    if (!device && has_driver) mw_sdl.QuitSubSystem(SDL_INIT_AUDIO);

    if (terminal >= 0) dup2(terminal, STDERR_FILENO);
    if (terminal >= 0) close(terminal);
    if (nowhere >= 0) close(nowhere);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return device;
}

static int sound_open(lua_State *L) {
    static const char *const kinds[] = {"speakers", "microphone", NULL};
    bool is_capture = luaL_checkoption(L, 1, NULL, kinds);
    if (!mw_sdl_load()) return mw_sdl_push_problem(L, MW_SDL_MISSING);
    uint32_t *device = lua_newuserdatauv(L, sizeof *device, 0);
    char problem[300];
    *device = open_quietly(is_capture, problem, sizeof problem);
    luaL_setmetatable(L, DEVICE);
    return *device ? 1 : mw_sdl_push_problem(L, problem);
}

static uint32_t *check_device(lua_State *L) {
    return luaL_checkudata(L, 1, DEVICE);
}

static int device_queued(lua_State *L) {
    uint32_t device = *check_device(L);
    if (mw_sdl.GetAudioDeviceStatus(device) == SDL_AUDIO_STOPPED) return mw_sdl_push_problem(L, "the device has gone");
    lua_pushinteger(L, (lua_Integer)(mw_sdl.GetQueuedAudioSize(device) / sizeof(int16_t)));
    return 1;
}

static int device_write(lua_State *L) {
    size_t size;
    const char *samples = luaL_checklstring(L, 2, &size);
    if (mw_sdl.QueueAudio(*check_device(L), samples, (uint32_t)size) != 0)
        return mw_sdl_push_problem(L, mw_sdl.GetError());
    lua_pushboolean(L, true);
    return 1;
}

static int device_read(lua_State *L) {
    uint32_t device = *check_device(L), size = mw_sdl.GetQueuedAudioSize(device);
    luaL_Buffer buffer;
    char *samples = luaL_buffinitsize(L, &buffer, size);
    luaL_pushresultsize(&buffer, mw_sdl.DequeueAudio(device, samples, size));
    return 1;
}

static int device_close(lua_State *L) {
    uint32_t *device = check_device(L);
    if (!*device) return 0;
    mw_sdl.CloseAudioDevice(*device);
    mw_sdl.QuitSubSystem(SDL_INIT_AUDIO);
    *device = 0;
    return 0;
}

int luaopen_moonwire_sound(lua_State *L) {
    static const luaL_Reg methods[] = {{"queued", device_queued}, {"write", device_write}, {"read", device_read},
                                       {"close", device_close},   {"__gc", device_close},  {NULL, NULL}};
    static const luaL_Reg functions[] = {{"open", sound_open}, {NULL, NULL}};
    mw_push_class(L, DEVICE, methods);
    luaL_newlib(L, functions);
    lua_pushinteger(L, MW_VOICE_RATE);
    lua_setfield(L, -2, "RATE");
    return 1;
}

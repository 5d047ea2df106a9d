/* The functions of SDL2 that the program uses for sound. SDL is loaded at the first use, so a server runs without it.
 */
#pragma once

#include <SDL.h>
#include <lua.h>
#include <stdbool.h>

/* clang-format off */
#define MW_SDL_FUNCTIONS(X) \
    X(GetError) X(SetHint) X(InitSubSystem) X(QuitSubSystem) \
    X(OpenAudioDevice) X(PauseAudioDevice) X(CloseAudioDevice) X(GetAudioDeviceStatus) \
    X(GetQueuedAudioSize) X(QueueAudio) X(DequeueAudio) \
    X(RWFromConstMem) X(LoadWAV_RW) X(FreeWAV) \
    X(NewAudioStream) X(AudioStreamPut) X(AudioStreamFlush) X(AudioStreamGet) X(FreeAudioStream)
/* clang-format on */
#define MW_SDL_MEMBER(name) \
    __typeof__(&SDL_##name) name; /* NOLINT(bugprone-macro-parentheses): it is a declaration \
                                   */

typedef struct {
    MW_SDL_FUNCTIONS(MW_SDL_MEMBER)
} mw_sdl_functions;

/* Valid once mw_sdl_load has succeeded. */
extern mw_sdl_functions mw_sdl;

bool mw_sdl_load(void);
#define MW_SDL_MISSING MW_SDL_LIBRARY " cannot be loaded; install libsdl2-2.0-0"

/* Pushes nil and the problem, and returns their count. */
int mw_sdl_push_problem(lua_State *L, const char *problem);

# The program, `moonwire`.
pkg_check_modules(APP_LIBS REQUIRED IMPORTED_TARGET libuv ncursesw)
find_library(LUV lua5.4-luv REQUIRED) # not by pkg-config, which would bring the system's Lua too
pkg_check_modules(HTTP REQUIRED libmicrohttpd) # only its header; core/app/http.c says why
pkg_get_variable(LUA_SHARE lua5.4 INSTALL_LMOD)
pkg_get_variable(LUA_LIB lua5.4 INSTALL_CMOD)

file(GLOB APP_SOURCES CONFIGURE_DEPENDS core/app/*.c)
list(FILTER APP_SOURCES EXCLUDE REGEX "/(sdl|sound|wav)[.]c$")
add_executable(moonwire ${APP_SOURCES} ${SYSTEM_C}/process.c ${PROGRAM_LUA_OBJECTS})
target_compile_definitions(moonwire PRIVATE MW_LUA_SHARE="${LUA_SHARE}" MW_LUA_LIB="${LUA_LIB}")
set_target_properties(moonwire PROPERTIES ENABLE_EXPORTS ON) # for the system's Lua modules
target_link_libraries(moonwire PRIVATE core lua ${LUV} PkgConfig::APP_LIBS ${CMAKE_DL_LIBS})
target_include_directories(moonwire PRIVATE ${HTTP_INCLUDE_DIRS})

if(MOONWIRE_VOICE)
  pkg_check_modules(SDL sdl2) # only its headers; core/app/sdl.h says why
  if(NOT SDL_FOUND)
    message(FATAL_ERROR "Voice needs SDL2. Install libsdl2-dev, or configure with -DMOONWIRE_VOICE=OFF.")
  endif()
  target_sources(moonwire PRIVATE core/app/sdl.c core/app/sound.c core/app/wav.c)
  target_include_directories(moonwire SYSTEM PRIVATE ${SDL_INCLUDE_DIRS})
  target_compile_definitions(moonwire PRIVATE MW_SDL_LIBRARY="libSDL2-2.0.so.0")
endif()

# The connection to NATS is a module, which the program loads for `--fleet`. It stays loaded, since libnats's threads
# may outlast the program's VM.
if(MOONWIRE_FLEET)
  pkg_check_modules(FLEET_LIBS REQUIRED IMPORTED_TARGET libnats libssl)
  file(GLOB FLEET_SOURCES CONFIGURE_DEPENDS core/fleet/*.c)
  add_library(fleet MODULE ${FLEET_SOURCES})
  set_target_properties(fleet PROPERTIES PREFIX "")
  target_include_directories(fleet PRIVATE $<TARGET_PROPERTY:lua,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(fleet PRIVATE PkgConfig::FLEET_LIBS Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(fleet PRIVATE LINKER:-z,nodelete)
  add_dependencies(moonwire fleet)
endif()

# The gateway is a module, which the program loads for `--web`. scripts/web builds the page beside it.
if(MOONWIRE_WEB)
  pkg_check_modules(GATEWAY_LIBS REQUIRED IMPORTED_TARGET libssl>=3 libcrypto usrsctp zlib)
  find_library(WSLAY wslay REQUIRED)
  file(GLOB GATEWAY_SOURCES CONFIGURE_DEPENDS core/gateway/*.c)
  add_library(gateway MODULE ${GATEWAY_SOURCES})
  set_target_properties(gateway PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY web)
  target_link_libraries(gateway PRIVATE core ${WSLAY} PkgConfig::GATEWAY_LIBS)
  target_link_options(gateway PRIVATE LINKER:--as-needed)
endif()

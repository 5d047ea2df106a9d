# The libraries that a build for another platform takes from source, as lists of their portable files: LUA_C, SODIUM_C,
# ZSTD_C and ENET_C. Opus is the target `libopus`, and SQLite `sqlite`.
foreach(name lua lpeg yyjson enet)
  fetch_source(${name})
endforeach()
foreach(name sodium zstd opus)
  fetch_source(${name} portable-)
endforeach()

# Each library is an archive of all its portable files, from which the linker takes what is used.
file(GLOB LUA_C ${lua_SOURCE_DIR}/src/*.c ${lpeg_SOURCE_DIR}/*.c)
list(FILTER LUA_C EXCLUDE REGEX "/luac?[.]c$")
list(APPEND LUA_C core/vm/lua/shapes.c)

set(SODIUM ${sodium_SOURCE_DIR}/src/libsodium)
file(GLOB_RECURSE SODIUM_C ${SODIUM}/*.c)
list(FILTER SODIUM_C EXCLUDE REGEX "sandy2x|sse|avx|aesni|xmm6|dolbeau|scrypt|salsa2012|salsa208|xchacha|secretstream|/internal/")
file(COPY ${sodium_SOURCE_DIR}/builds/msvc/version.h DESTINATION ${SODIUM}/include/sodium)
file(GLOB ZSTD_C ${zstd_SOURCE_DIR}/lib/common/*.c
  ${zstd_SOURCE_DIR}/lib/decompress/*.c ${zstd_SOURCE_DIR}/lib/compress/*.c)
set(ENET_C host.c list.c packet.c peer.c protocol.c)
list(TRANSFORM ENET_C PREPEND ${enet_SOURCE_DIR}/)

file(GLOB OPUS_C ${opus_SOURCE_DIR}/celt/*.c ${opus_SOURCE_DIR}/silk/*.c ${opus_SOURCE_DIR}/silk/float/*.c
  ${opus_SOURCE_DIR}/src/*.c)
list(FILTER OPUS_C EXCLUDE REGEX "demo|compare|multistream|projection|mapping")
add_upstream_library(libopus ${OPUS_C})
target_compile_options(libopus PRIVATE -Os)
target_compile_definitions(libopus PRIVATE OPUS_BUILD VAR_ARRAYS HAVE_LRINTF)
target_include_directories(libopus SYSTEM PUBLIC ${opus_SOURCE_DIR}/include PRIVATE ${opus_SOURCE_DIR}/celt
  ${opus_SOURCE_DIR}/silk ${opus_SOURCE_DIR}/silk/float)
# SQLite is fetched when this target is built, and not when the folder is configured, so the browser's build never asks
# for it. Its own makefile joins its files into one, with Tcl and the native compiler.
include(ExternalProject)
file(STRINGS packaging/sqlite-sources.txt pin REGEX "^sqlite ")
separate_arguments(pin)
list(POP_FRONT pin unused sha256 path)
set(SQLITE ${PROJECT_BINARY_DIR}/sqlite)
ExternalProject_Add(sqlite_source EXCLUDE_FROM_ALL ON PREFIX ${SQLITE} BINARY_DIR ${SQLITE}/joined
  URL https://deb.debian.org/debian/${path} URL_HASH SHA256=${sha256} DOWNLOAD_DIR ${MOONWIRE_SOURCES}
  CONFIGURE_COMMAND <SOURCE_DIR>/configure CC=gcc CFLAGS=-O0 --disable-tcl
  BUILD_COMMAND make sqlite3.c BUILD_BYPRODUCTS ${SQLITE}/joined/sqlite3.c INSTALL_COMMAND "")
add_upstream_library(sqlite EXCLUDE_FROM_ALL ${SQLITE}/joined/sqlite3.c)
add_dependencies(sqlite sqlite_source)

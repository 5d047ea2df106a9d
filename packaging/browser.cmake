# The client as WebAssembly, which scripts/web builds with Emscripten. MOONWIRE_NATIVE is a native build's folder, for
# its Lua, its tables of Unicode and SQLite's header.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
set(LUA ${MOONWIRE_NATIVE}/lua54)
add_compile_options(-sSUPPORT_LONGJMP=wasm -Wno-sign-conversion)
add_link_options(-sSUPPORT_LONGJMP=wasm -sWASM_BIGINT)

foreach(name lua lpeg yyjson enet)
  fetch_source(${name})
endforeach()
foreach(name sodium zstd opus)
  fetch_source(${name} browser-)
endforeach()

# Each library is an archive of all its portable files, from which the linker takes what is used.
file(GLOB LUA_C ${lua_SOURCE_DIR}/src/*.c ${lpeg_SOURCE_DIR}/*.c)
list(FILTER LUA_C EXCLUDE REGEX "/luac?[.]c$")
add_upstream_library(lua ${LUA_C})
target_include_directories(lua SYSTEM PUBLIC ${lua_SOURCE_DIR}/src)

set(SODIUM ${sodium_SOURCE_DIR}/src/libsodium)
file(GLOB_RECURSE SODIUM_C ${SODIUM}/*.c)
list(FILTER SODIUM_C EXCLUDE REGEX "sandy2x|sse|avx|aesni|xmm6|dolbeau|scrypt|salsa2012|salsa208|xchacha|secretstream|/internal/")
file(COPY ${sodium_SOURCE_DIR}/builds/msvc/version.h DESTINATION ${SODIUM}/include/sodium)
file(GLOB ZSTD_C ${zstd_SOURCE_DIR}/lib/common/*.c
  ${zstd_SOURCE_DIR}/lib/decompress/*.c ${zstd_SOURCE_DIR}/lib/compress/*.c)
set(ENET_C host.c list.c packet.c peer.c protocol.c)
list(TRANSFORM ENET_C PREPEND ${enet_SOURCE_DIR}/)
add_upstream_library(small ${SODIUM_C} ${ZSTD_C} ${ENET_C} ${yyjson_SOURCE_DIR}/src/yyjson.c)
target_compile_options(small PRIVATE -Oz)
target_include_directories(small SYSTEM PUBLIC ${SODIUM}/include ${zstd_SOURCE_DIR}/lib ${enet_SOURCE_DIR}/include
  ${yyjson_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/include PRIVATE ${SODIUM}/include/sodium)
target_compile_definitions(small PUBLIC HAS_SOCKLEN_T yyjson_api= YYJSON_DISABLE_UTILS=1 YYJSON_DISABLE_NON_STANDARD=1
  PRIVATE CONFIGURED=1 NATIVE_LITTLE_ENDIAN HAVE_POSIX_MEMALIGN ZSTD_NO_INLINE ZSTD_STRIP_ERROR_STRINGS DYNAMIC_BMI2=0
  HUF_FORCE_DECOMPRESS_X1 ZSTD_FORCE_DECOMPRESS_SEQUENCES_SHORT)
# libsodium would find its random numbers with `require`, which an ES module lacks; core/browser/random.c has them.
set_source_files_properties(${SODIUM}/randombytes/randombytes.c ${SODIUM}/randombytes/sysrandom/randombytes_sysrandom.c
  PROPERTIES HEADER_FILE_ONLY ON)
file(COPY ${MOONWIRE_SQLITE_HEADER} DESTINATION include FOLLOW_SYMLINK_CHAIN)

file(GLOB_RECURSE CLIENT_LUA CONFIGURE_DEPENDS lua/moonwire/*.lua)
list(FILTER CLIENT_LUA EXCLUDE REGEX "/lua/moonwire/(program/|test[.]lua|node/fleet/|(node|sandbox)/server/)")
add_custom_command(
  OUTPUT embedded.c
  COMMAND ${LUA} ${PROJECT_SOURCE_DIR}/scripts/embed.lua --source embedded.c ${PROJECT_SOURCE_DIR}/lua ${CLIENT_LUA}
  DEPENDS scripts/embed.lua ${CLIENT_LUA}
  VERBATIM)

include(packaging/core_files.cmake)
list(FILTER COMMON_C EXCLUDE REGEX
  "/core/(store/db|script/sys_(db|pages)|audio/codec|link/(connect|relay|route_relay|route_udp)|os/(library|resolve|socket))[.]c$")
add_library(common STATIC ${COMMON_C} ${MOONWIRE_NATIVE}/unicode_tables.c)
target_include_directories(common PUBLIC core core/include)
target_link_libraries(common PUBLIC lua small)
target_compile_options(common PRIVATE -Oz)

file(STRINGS core/include/moonwire.h EXPORTS REGEX "^[a-z].*[ *]mw_[a-z_]+\\(")
list(TRANSFORM EXPORTS REPLACE "^[^(]*[ *](mw_[a-z_]+)\\(.*" "_\\1")
list(FILTER EXPORTS INCLUDE REGEX "^_mw_")
list(FILTER EXPORTS EXCLUDE REGEX "^_mw_(get_api|serve|pair|host|reload|ctl|interrupt|use_watchdog)$")
list(JOIN EXPORTS "," EXPORTS)
add_executable(core core/browser/connect.c core/browser/exports.c core/browser/no_database.c core/browser/random.c
  core/api/sides.c embedded.c)
target_compile_definitions(core PRIVATE MW_CLIENT_ONLY)
target_link_libraries(core PRIVATE common)
set_target_properties(core PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/core/browser/imports.js)
target_link_options(core PRIVATE --no-entry --js-library=${PROJECT_SOURCE_DIR}/core/browser/imports.js -sMODULARIZE
  -sEXPORT_ES6 -sENVIRONMENT=web -sALLOW_MEMORY_GROWTH -sALLOW_TABLE_GROWTH -sTOTAL_STACK=2MB -sDYNAMIC_EXECUTION=0
  -sINCOMING_MODULE_JS_API=instantiateWasm -sEXPORTED_FUNCTIONS=_malloc,_free,${EXPORTS}
  -sEXPORTED_RUNTIME_METHODS=FS,HEAPU8,addFunction)

file(GLOB OPUS_C ${opus_SOURCE_DIR}/celt/*.c ${opus_SOURCE_DIR}/silk/*.c ${opus_SOURCE_DIR}/silk/float/*.c
  ${opus_SOURCE_DIR}/src/*.c)
list(FILTER OPUS_C EXCLUDE REGEX "demo|compare|multistream|projection|mapping")
add_upstream_library(libopus ${OPUS_C})
target_compile_options(libopus PRIVATE -Os)
target_compile_definitions(libopus PRIVATE OPUS_BUILD VAR_ARRAYS HAVE_LRINTF)
target_include_directories(libopus SYSTEM PUBLIC ${opus_SOURCE_DIR}/include PRIVATE ${opus_SOURCE_DIR}/celt
  ${opus_SOURCE_DIR}/silk ${opus_SOURCE_DIR}/silk/float)
add_executable(opus core/browser/opus.c core/audio/codec.c)
target_include_directories(opus PRIVATE core core/include)
target_compile_definitions(opus PRIVATE MW_OPUS_LIBRARY="libopus")
target_link_libraries(opus PRIVATE libopus)
set_target_properties(opus PROPERTIES SUFFIX .wasm)
foreach(kind encoder decoder)
  string(APPEND OPUS_EXPORTS ",_mw_opus_${kind}_create,_mw_opus_${kind}_destroy,_mw_opus_${kind}_reset")
endforeach()
target_link_options(opus PRIVATE --no-entry -sSTANDALONE_WASM -sTOTAL_STACK=256KB -sINITIAL_MEMORY=8MB -sABORTING_MALLOC=0
  -sEXPORTED_FUNCTIONS=_samples${OPUS_EXPORTS})

include(packaging/browser_specs.cmake)

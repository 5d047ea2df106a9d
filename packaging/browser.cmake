# The client as WebAssembly, which scripts/web builds with Emscripten. MOONWIRE_NATIVE is a native build's folder, for
# its Lua, its tables of Unicode and SQLite's header.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
set(LUA ${MOONWIRE_NATIVE}/lua54)
add_compile_options(-sSUPPORT_LONGJMP=wasm -Wno-sign-conversion)
add_link_options(-sSUPPORT_LONGJMP=wasm -sWASM_BIGINT)

include(packaging/portable.cmake)
change_lua()
add_upstream_library(lua ${LUA_C})
target_compile_definitions(lua PRIVATE LUAI_IGNORES_ALARM) # it has no threads
target_include_directories(lua SYSTEM PUBLIC ${lua_SOURCE_DIR}/src)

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

set(EMBED_FLAGS --source)
embed_lua(client "${PROGRAM_LUA}|(node|sandbox)/server/")

include(packaging/core_files.cmake)
list(FILTER COMMON_C EXCLUDE REGEX
  "/core/(store/db|script/sys_(db|pages)|audio/codec|link/(connect|relay|route_relay|route_udp|send_thread)|os/(posix/(doorbell|library|socket)|resolve|system_address))[.]c$")
add_library(common STATIC ${COMMON_C} ${MOONWIRE_NATIVE}/unicode_tables.c)
target_include_directories(common PUBLIC core core/include)
target_link_libraries(common PUBLIC lua small)
target_compile_options(common PRIVATE -Oz)

list_public_functions(EXPORTS)
list(TRANSFORM EXPORTS PREPEND _)
list(FILTER EXPORTS EXCLUDE REGEX "^_mw_(get_api|serve|pair|host|reload|ctl|interrupt|use_watchdog|unwatch|read_rows)$")
list(JOIN EXPORTS "," EXPORTS)
add_executable(core core/browser/connect.c core/browser/exports.c core/browser/no_database.c core/browser/random.c
  core/api/sides.c embedded_client.c)
target_compile_definitions(core PRIVATE MW_CLIENT_ONLY)
target_link_libraries(core PRIVATE common)
set_target_properties(core PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/core/browser/imports.js)
target_link_options(core PRIVATE --no-entry --js-library=${PROJECT_SOURCE_DIR}/core/browser/imports.js -sMODULARIZE
  -sEXPORT_ES6 -sENVIRONMENT=web -sALLOW_MEMORY_GROWTH -sALLOW_TABLE_GROWTH -sTOTAL_STACK=2MB -sDYNAMIC_EXECUTION=0
  -sINCOMING_MODULE_JS_API=instantiateWasm -sEXPORTED_FUNCTIONS=_malloc,_free,${EXPORTS}
  -sEXPORTED_RUNTIME_METHODS=FS,HEAPU8,addFunction)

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

# moonwire.dll and moonwire.exe, which `scripts/package windows` builds with MinGW-w64. Every library is linked in.
# MOONWIRE_NATIVE is a native build's folder, for its Lua and its tables of Unicode.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_C_FLAGS_RELEASE -O2)
set(LUA ${MOONWIRE_NATIVE}/lua54)
# Lua raises errors with longjmp, which need not unwind the frames between.
add_compile_definitions(__USE_MINGW_SETJMP_NON_SEH)
set(ISO_FILES "SHELL:-include ${PROJECT_SOURCE_DIR}/core/os/windows/iso_files.h")

include(packaging/portable.cmake)
change_lua()
add_upstream_library(lua ${LUA_C} core/os/windows/iso_files.c core/os/windows/system.c)
target_include_directories(lua SYSTEM PUBLIC ${lua_SOURCE_DIR}/src PRIVATE core)
target_compile_options(lua PRIVATE ${ISO_FILES})

add_upstream_library(small ${SODIUM_C} ${ZSTD_C} ${ENET_C} ${yyjson_SOURCE_DIR}/src/yyjson.c)
target_include_directories(small SYSTEM PUBLIC ${SODIUM}/include ${zstd_SOURCE_DIR}/lib ${enet_SOURCE_DIR}/include
  ${yyjson_SOURCE_DIR}/src PRIVATE ${SODIUM}/include/sodium)
target_compile_definitions(small PUBLIC SODIUM_STATIC yyjson_api= YYJSON_DISABLE_UTILS=1 YYJSON_DISABLE_NON_STANDARD=1
  PRIVATE CONFIGURED=1 NATIVE_LITTLE_ENDIAN HAVE_TI_MODE ZSTD_DISABLE_ASM)
target_include_directories(sqlite SYSTEM PUBLIC ${SQLITE}/joined)
target_compile_options(sqlite PRIVATE -O1) # which compiles in half the time
target_compile_definitions(sqlite PRIVATE SQLITE_OMIT_LOAD_EXTENSION)

foreach(name curl libuv luv cmocka)
  fetch_source(${name} windows-)
endforeach()

# libcurl speaks only HTTP, and leaves TLS and the certificates to Windows.
set(CURL ${PROJECT_BINARY_DIR}/curl)
set(CURL_OPTIONS HTTP_ONLY CURL_USE_SCHANNEL CURL_ZLIB)
list(TRANSFORM CURL_OPTIONS REPLACE ".+" "-D\\0=ON")
foreach(option BUILD_SHARED_LIBS BUILD_CURL_EXE BUILD_TESTING BUILD_EXAMPLES BUILD_LIBCURL_DOCS BUILD_MISC_DOCS
    CURL_BROTLI CURL_ZSTD CURL_USE_LIBPSL CURL_USE_LIBSSH2 CURL_USE_PKGCONFIG USE_LIBIDN2 USE_NGHTTP2 PICKY_COMPILER)
  list(APPEND CURL_OPTIONS -D${option}=OFF)
endforeach()
ExternalProject_Add(curl_build SOURCE_DIR ${curl_SOURCE_DIR} BINARY_DIR ${CURL} INSTALL_COMMAND ""
  CMAKE_ARGS -DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE} -DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_UNITY_BUILD=ON
    ${CURL_OPTIONS}
  BUILD_BYPRODUCTS ${CURL}/lib/libcurl.a)

include(packaging/core_files.cmake)
list(FILTER COMMON_C EXCLUDE REGEX "/windows/(iso_files|system)[.]c$") # they are in `lua`, which needs them
add_library(core OBJECT ${COMMON_C} ${SERVER_C} core/api/sides.c ${MOONWIRE_NATIVE}/unicode_tables.c)
add_dependencies(core curl_build sqlite_source)
target_include_directories(core PUBLIC core core/include)
target_include_directories(core SYSTEM PRIVATE ${curl_SOURCE_DIR}/include)
target_compile_definitions(core PRIVATE CURL_STATICLIB MW_OPUS_LIBRARY="Opus")
target_compile_options(core PUBLIC ${ISO_FILES})
target_link_libraries(core PUBLIC lua small sqlite libopus ${CURL}/lib/libcurl.a z
  bcrypt crypt32 iphlpapi secur32 winmm ws2_32)

# The library exports the functions of moonwire.h, and nothing else.
list_public_functions(EXPORTS)
list(JOIN EXPORTS "\n" EXPORTS)
file(CONFIGURE OUTPUT moonwire.def CONTENT "EXPORTS\n${EXPORTS}\n")
embed_lua(library "${PROGRAM_LUA}")
add_library(shared SHARED embedded_library.c ${PROJECT_BINARY_DIR}/moonwire.def)
target_link_libraries(shared PRIVATE core)
target_link_options(shared PRIVATE -s)
set_target_properties(shared PROPERTIES OUTPUT_NAME moonwire PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib)

file(GLOB LIBUV_C ${libuv_SOURCE_DIR}/src/*.c ${libuv_SOURCE_DIR}/src/win/*.c)
add_upstream_library(luv ${LIBUV_C} ${luv_SOURCE_DIR}/src/luv.c)
target_include_directories(luv PRIVATE ${libuv_SOURCE_DIR}/include ${libuv_SOURCE_DIR}/src)
target_compile_definitions(luv PRIVATE WIN32_LEAN_AND_MEAN _CRT_DECLARE_NONSTDC_NAMES=0)
target_link_libraries(luv PUBLIC lua dbghelp ole32 psapi userenv iphlpapi ws2_32)

embed_lua(program "(node|program)/fleet/|program/(http|terminal|web)/" ${PROJECT_SOURCE_DIR}/lua/types/moonwire.lua)
set(APP_C blocks gateway_link main module output simnet udp untuned)
list(TRANSFORM APP_C REPLACE ".+" "core/app/\\0.c")
add_executable(moonwire ${APP_C} ${SYSTEM_C}/process.c embedded_program.c)
target_link_libraries(moonwire PRIVATE core luv)
target_link_options(moonwire PRIVATE -s LINKER:--stack,8388608) # as on Linux

include(packaging/windows_zip.cmake)

# The tests of moonwire.h, which scripts/test-windows runs under Wine.
add_upstream_library(cmocka EXCLUDE_FROM_ALL ${cmocka_SOURCE_DIR}/src/cmocka.c)
target_include_directories(cmocka SYSTEM PUBLIC ${cmocka_SOURCE_DIR}/include)
target_compile_definitions(cmocka PRIVATE HAVE_INTTYPES_H HAVE_SIGNAL_H HAVE_VSNPRINTF HAVE_SNPRINTF)
file(GLOB UNIT_TESTS CONFIGURE_DEPENDS spec/unit/api_*test.c)
add_executable(piped EXCLUDE_FROM_ALL spec/windows/piped.c)
target_link_options(piped PRIVATE -municode)
add_custom_target(tests DEPENDS piped)
foreach(source ${UNIT_TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${name} PRIVATE core core/include)
  target_link_libraries(${name} PRIVATE shared cmocka ws2_32)
  add_dependencies(tests ${name})
endforeach()

# `specs`, the Lua interpreter in which scripts/test-wasm runs busted. It links the very archives of core.wasm, with the
# same options, and adds what the harness needs: a server, SQLite and the simulated network.

target_compile_options(sqlite PRIVATE -O1) # which compiles in half the time
target_compile_definitions(sqlite PRIVATE SQLITE_THREADSAFE=0 SQLITE_OMIT_LOAD_EXTENSION)

# The nodes' Lua is embedded as the client's is. The harness is read from lua/, as it is natively.
embed_lua(specs "${PROGRAM_LUA}")

file(GLOB SPECS_C CONFIGURE_DEPENDS spec/wasm/*.c)
list(APPEND SPECS_C ${SERVER_C} core/api/sides.c core/app/gateway_link.c core/app/module.c core/app/simnet.c
  core/browser/random.c core/link/connect.c core/link/relay.c core/link/route_relay.c core/link/route_udp.c
  core/link/send_thread.c core/os/posix/process.c core/os/resolve.c core/os/windows/doorbell.c
  core/script/sys_db.c core/script/sys_pages.c core/store/db.c spec/support/rogue.c)
list(FILTER SPECS_C EXCLUDE REGEX "/core/os/http[.]c$")
add_executable(specs EXCLUDE_FROM_ALL ${SPECS_C} ${lua_SOURCE_DIR}/src/lua.c embedded_specs.c)
set_source_files_properties(${lua_SOURCE_DIR}/src/lua.c PROPERTIES COMPILE_OPTIONS -w
  COMPILE_DEFINITIONS luaL_openlibs=mw_open_spec_libraries)
target_link_libraries(specs PRIVATE common sqlite)

# The stack's size and the memory's growth are thus the client's. Only the ties to the outside differ.
get_target_property(OPTIONS core LINK_OPTIONS)
list(FILTER OPTIONS EXCLUDE REGEX "^(--no-entry|-sEXPORT_ES6|-s(ENVIRONMENT|INCOMING_MODULE_JS_API|EXPORTED_[A-Z_]+)=)")
get_target_property(IMPORTS core LINK_DEPENDS)
set_target_properties(specs PROPERTIES SUFFIX .cjs LINK_OPTIONS "${OPTIONS}" LINK_DEPENDS "${IMPORTS}")
target_link_options(specs PRIVATE -sENVIRONMENT=node -sNODERAWFS -sEXIT_RUNTIME -sEXPORTED_RUNTIME_METHODS=ENV)

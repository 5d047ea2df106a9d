# Moonwire's own Lua is compiled into each binary.
file(GLOB_RECURSE ALL_LUA CONFIGURE_DEPENDS lua/moonwire/*.lua lua/moonwire/program/http/page/*)

# Compiles lua/moonwire into embedded_NAME.c, less the paths that match a pattern. EMBED_FLAGS are for
# scripts/embed.lua.
function(embed_lua name excluded)
  set(sources ${ALL_LUA})
  list(FILTER sources EXCLUDE REGEX "/lua/moonwire/(${excluded})")
  add_custom_command(
    OUTPUT embedded_${name}.c
    COMMAND ${LUA} ${PROJECT_SOURCE_DIR}/scripts/embed.lua ${EMBED_FLAGS} embedded_${name}.c ${PROJECT_SOURCE_DIR}/lua
      ${sources} ${ARGN}
    DEPENDS scripts/embed.lua ${sources} ${ARGN}
    COMMENT "Compiling the ${name}'s Lua"
    VERBATIM)
endfunction()

set(PROGRAM_LUA "program/|test[.]lua|node/fleet/")

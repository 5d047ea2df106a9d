# Lua, LPeg and yyjson, built from the tarballs that sources.txt pins.

# `lua_headers` is for modules, which take Lua from the program that loads them. LUA_OBJECTS is the whole of
# Lua, for a program that exports it to such modules; PROGRAM_LUA_OBJECTS is the same for `moonwire` itself. LUA is the
# interpreter that compiles the scripts and runs busted.
add_library(lua_headers INTERFACE)
fetch_source(lua)
file(GLOB LUA_C ${lua_SOURCE_DIR}/src/*.c)
list(FILTER LUA_C EXCLUDE REGEX "/luac?[.]c$")
change_lua()
list(APPEND LUA_C core/vm/lua/shapes.c)
target_include_directories(lua_headers SYSTEM INTERFACE ${lua_SOURCE_DIR}/src)
foreach(name lua lua_inlined)
  add_upstream_library(${name} EXCLUDE_FROM_ALL ${LUA_C})
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET default)
  target_compile_definitions(${name} PRIVATE LUA_USE_LINUX _TIME_BITS=64) # so that dates pass 2038 in 32 bits
  target_link_libraries(${name} PUBLIC lua_headers m ${CMAKE_DL_LIBS})
endforeach()
target_compile_definitions(lua_inlined PRIVATE LUAI_IGNORES_ALARM) # the program has a watchdog
set(LUA_OBJECTS $<TARGET_OBJECTS:lua>)
set(PROGRAM_LUA_OBJECTS ${LUA_OBJECTS})
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION) # a handler's call is mostly small calls into Lua, which are then inlined
  set_target_properties(lua_inlined PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  set(PROGRAM_LUA_OBJECTS $<TARGET_OBJECTS:lua_inlined>)
endif()

add_executable(lua54 ${lua_SOURCE_DIR}/src/lua.c ${LUA_OBJECTS})
target_compile_options(lua54 PRIVATE -w)
target_link_libraries(lua54 PRIVATE lua)
set_target_properties(lua54 PROPERTIES ENABLE_EXPORTS ON EXPORT_COMPILE_COMMANDS OFF)
set(LUA lua54)

fetch_source(lpeg)
file(GLOB LPEG_C ${lpeg_SOURCE_DIR}/*.c)
add_upstream_library(lpeg ${LPEG_C})
target_link_libraries(lpeg PUBLIC lua_headers)

fetch_source(yyjson)
add_upstream_library(yyjson ${yyjson_SOURCE_DIR}/src/yyjson.c)
target_include_directories(yyjson SYSTEM PUBLIC ${yyjson_SOURCE_DIR}/src)
target_compile_definitions(yyjson PUBLIC yyjson_api= YYJSON_DISABLE_UTILS=1 YYJSON_DISABLE_NON_STANDARD=1)

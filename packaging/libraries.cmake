# The core, in the four forms that it is linked in:
#   core     for the program and the tests, with all of lua/moonwire, and optimised at link time
#   shared   libmoonwire.so, without the program's Lua
#   static   libmoonwire.a, likewise
#   client   libmoonwire-client.so, without the server's C or Lua either

if(MOONWIRE_FLEET)
  embed_lua(program "$" ${PROJECT_SOURCE_DIR}/lua/types/moonwire.lua)
else()
  embed_lua(program "(node|program)/fleet/" ${PROJECT_SOURCE_DIR}/lua/types/moonwire.lua)
endif()
embed_lua(library "${PROGRAM_LUA}")
embed_lua(client "${PROGRAM_LUA}|(node|sandbox)/server/")

# Unicode's tables are written by a program that needs ICU. A build for another platform takes them from a native one.
set(MOONWIRE_UNICODE_TABLES "" CACHE FILEPATH "The unicode_tables.c of a native build")
if(NOT MOONWIRE_UNICODE_TABLES)
  pkg_check_modules(ICU REQUIRED IMPORTED_TARGET icu-i18n icu-uc)
  add_executable(unicode scripts/unicode.c)
  target_include_directories(unicode PRIVATE core)
  target_link_libraries(unicode PRIVATE lua_headers PkgConfig::ICU)
  add_custom_command(OUTPUT unicode_tables.c COMMAND unicode > unicode_tables.c DEPENDS unicode)
  set(MOONWIRE_UNICODE_TABLES unicode_tables.c)
endif()

include(packaging/core_files.cmake)
list(APPEND COMMON_C ${MOONWIRE_UNICODE_TABLES})
list(APPEND SERVER_C core/api/sides.c)

add_library(dependencies INTERFACE)
target_include_directories(dependencies INTERFACE core core/include)
target_link_libraries(dependencies INTERFACE enet lpeg yyjson PkgConfig::CORE_LIBS Threads::Threads m ${CMAKE_DL_LIBS})

pkg_check_modules(CURL REQUIRED libcurl>=7.85) # only its header; core/os/http.h says why
set_source_files_properties(core/os/http.c PROPERTIES INCLUDE_DIRECTORIES "${CURL_INCLUDE_DIRS}")

if(MOONWIRE_VOICE)
  pkg_check_modules(OPUS opus) # only its header; core/audio/codec.h says why
  if(NOT OPUS_FOUND)
    message(FATAL_ERROR "Voice needs libopus. Install libopus-dev, or configure with -DMOONWIRE_VOICE=OFF.")
  endif()
  set_source_files_properties(core/audio/codec.c PROPERTIES INCLUDE_DIRECTORIES "${OPUS_INCLUDE_DIRS}"
    COMPILE_DEFINITIONS MW_OPUS_LIBRARY="libopus.so.0")
endif()

# The libraries' objects get no link-time optimisation, which would tie the archive to one compiler.
add_library(common_objects OBJECT ${COMMON_C})
add_library(server_objects OBJECT ${SERVER_C})
add_library(library_lua OBJECT embedded_library.c)
set(OBJECTS $<TARGET_OBJECTS:common_objects> $<TARGET_OBJECTS:server_objects>)
add_library(shared SHARED ${OBJECTS} $<TARGET_OBJECTS:library_lua>)
add_library(client SHARED $<TARGET_OBJECTS:common_objects> core/api/sides.c embedded_client.c)
target_compile_definitions(client PRIVATE MW_CLIENT_ONLY)
foreach(target common_objects server_objects library_lua shared client)
  target_link_libraries(${target} PRIVATE dependencies)
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
endforeach()

# Lua, LPeg, ENet and yyjson are inside each library and hidden, so that a game's own copies never take their place.
foreach(target shared client)
  target_link_libraries(${target} PRIVATE lua)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL,-Bsymbolic,--no-undefined)
endforeach()
set_target_properties(shared PROPERTIES OUTPUT_NAME moonwire SOVERSION 1 EXPORT_NAME moonwire)
set_target_properties(client PROPERTIES OUTPUT_NAME moonwire-client SOVERSION 1 EXPORT_COMPILE_COMMANDS OFF)

# An archive cannot hide symbols between its members, so it has just one, in which only moonwire.h's are left global.
separate_arguments(C_FLAGS UNIX_COMMAND "${CMAKE_C_FLAGS}")
set(PARTS ${OBJECTS} $<TARGET_OBJECTS:library_lua> $<TARGET_OBJECTS:lpeg> ${LUA_OBJECTS} $<TARGET_OBJECTS:enet>
  $<TARGET_OBJECTS:yyjson>)
add_custom_command(
  OUTPUT moonwire.o
  COMMAND ${CMAKE_C_COMPILER} ${C_FLAGS} -r -nostdlib -Wl,--force-group-allocation -o moonwire.o ${PARTS}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard --keep-global-symbol=mw_* moonwire.o
  DEPENDS shared ${PARTS}
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(static STATIC moonwire.o)
set_target_properties(static PROPERTIES OUTPUT_NAME moonwire LINKER_LANGUAGE C INTERPROCEDURAL_OPTIMIZATION OFF)
set(STATIC_NEEDS ${CORE_LIBS_LDFLAGS} -pthread -lm -ldl -Wl,-z,nodelete) # transport.cmake says why
target_link_libraries(static INTERFACE ${STATIC_NEEDS})
foreach(folder ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES}) # the linker looks there anyway
  list(REMOVE_ITEM STATIC_NEEDS -L${folder})
endforeach()
list(JOIN STATIC_NEEDS " " STATIC_NEEDS)

if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  add_library(core STATIC ${COMMON_C} ${SERVER_C} embedded_program.c)
  add_dependencies(common_objects core) # which generates a source that they share
  set_target_properties(common_objects server_objects PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # clang-tidy has core's
else()
  add_library(core STATIC ${OBJECTS} embedded_program.c)
endif()
target_link_libraries(core PUBLIC dependencies)

# The zip for Windows: `cpack --config build/windows/CPackConfig.cmake`. Its folders are those of an installed tree.
install(TARGETS moonwire shared RUNTIME DESTINATION bin ARCHIVE DESTINATION lib)
install(FILES core/include/moonwire.h DESTINATION include)
install(DIRECTORY mods DESTINATION share/moonwire PATTERN ".*" EXCLUDE)
install(DIRECTORY lua/moonwire/shared/locale/messages/ DESTINATION share/moonwire/locale)
install(DIRECTORY docs DESTINATION . PATTERN ".*" EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION .)

# The Lua libraries of the command line and of `moonwire test` are Debian's, whose files are links to those for Lua 5.1.
set(LUA_SHARE /usr/share/lua/5.4)
foreach(name argparse busted cliargs dkjson luassert mediator pl say system term)
  file(GLOB_RECURSE modules RELATIVE ${LUA_SHARE} ${LUA_SHARE}/${name}/*.lua)
  if(EXISTS ${LUA_SHARE}/${name}.lua)
    list(APPEND modules ${name}.lua)
  endif()
  foreach(module ${modules})
    get_filename_component(real ${LUA_SHARE}/${module} REALPATH)
    install(FILES ${real} DESTINATION share/moonwire/lua RENAME ${module})
  endforeach()
  string(REGEX REPLACE "^pl$" penlight package ${name})
  install(FILES /usr/share/doc/lua-${package}/copyright DESTINATION licenses RENAME ${package}.txt)
endforeach()

# The licences of what is linked in. Lua's is at the end of its header, and SQLite needs none.
foreach(licence curl/COPYING enet/LICENSE libuv/LICENSE lpeg/lpeg.html lua/src/lua.h luv/LICENSE.txt opus/COPYING
    sodium/LICENSE yyjson/LICENSE zstd/LICENSE)
  string(REGEX MATCH "^([a-z]+)/(.*)" unused ${licence})
  install(FILES ${${CMAKE_MATCH_1}_SOURCE_DIR}/${CMAKE_MATCH_2} DESTINATION licenses RENAME ${CMAKE_MATCH_1}.txt)
endforeach()
install(FILES /usr/share/doc/libz-mingw-w64-dev/copyright DESTINATION licenses RENAME zlib.txt)
install(FILES /usr/share/doc/mingw-w64-common/copyright DESTINATION licenses RENAME mingw-w64.txt)

set(CPACK_GENERATOR ZIP)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_FILE_NAME moonwire-${PROJECT_VERSION}-windows)
include(CPack)

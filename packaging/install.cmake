# `cmake --install`, and the Debian package: `cpack --config build/CPackConfig.cmake`.
include(GNUInstallDirs)
set(HERE ${CMAKE_CURRENT_LIST_DIR})

# The program finds the shipped mods at ../share/moonwire/mods, so an installed tree can be moved.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS moonwire DESTINATION bin)
install(DIRECTORY mods DESTINATION share/moonwire PATTERN ".*" EXCLUDE)
install(DIRECTORY lua/moonwire/shared/locale/messages/ DESTINATION share/moonwire/locale) # for translators to copy
if(MOONWIRE_FLEET)
  install(TARGETS fleet DESTINATION lib/moonwire)
endif()
if(MOONWIRE_WEB) # scripts/web makes the site
  install(TARGETS gateway DESTINATION lib/moonwire/web)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/web/site DESTINATION lib/moonwire/web OPTIONAL)
endif()
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN ".*" EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md ${HERE}/server.lua DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES ${HERE}/moonwire.service DESTINATION lib/systemd/system)
install(FILES ${HERE}/sysusers.conf DESTINATION lib/sysusers.d RENAME moonwire.conf)
install(FILES ${HERE}/completion.bash DESTINATION share/bash-completion/completions RENAME moonwire)

# The library, with packages for pkg-config and CMake that hold no absolute path.
include(CMakePackageConfigHelpers)
install(TARGETS shared static client EXPORT libraries DESTINATION lib INCLUDES DESTINATION include)
install(FILES core/include/moonwire.h DESTINATION include)
install(EXPORT libraries NAMESPACE moonwire:: FILE moonwire-config.cmake DESTINATION lib/cmake/moonwire)
write_basic_package_version_file(moonwire-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/moonwire-config-version.cmake DESTINATION lib/cmake/moonwire)
foreach(LIBRARY moonwire moonwire-client)
  configure_file(${HERE}/moonwire.pc.in ${LIBRARY}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${LIBRARY}.pc DESTINATION lib/pkgconfig)
endforeach()

add_custom_command(OUTPUT moonwire.1.gz COMMAND gzip -9nc ${HERE}/moonwire.1 > moonwire.1.gz DEPENDS ${HERE}/moonwire.1)
add_custom_target(manual ALL DEPENDS moonwire.1.gz)
install(FILES ${PROJECT_BINARY_DIR}/moonwire.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

# Only the package writes outside its prefix, and has the files that Debian's policy asks for.
set(DEBIAN_ONLY COMPONENT config EXCLUDE_FROM_ALL)
install(FILES ${HERE}/server.lua DESTINATION /etc/moonwire ${DEBIAN_ONLY})
install(FILES ${HERE}/debian/lintian-overrides DESTINATION share/lintian/overrides RENAME moonwire ${DEBIAN_ONLY})
set(CPACK_PACKAGE_CONTACT "The Moonwire project <packages@moonwire.invalid>") # the project has no address for mail
string(TIMESTAMP BUILT "%a, %d %b %Y 00:00:00 +0000" UTC)
configure_file(${HERE}/debian/changelog.in changelog @ONLY)
add_custom_command(OUTPUT changelog.gz COMMAND gzip -9nkf changelog DEPENDS ${PROJECT_BINARY_DIR}/changelog)
add_custom_target(debian_changelog ALL DEPENDS changelog.gz)
install(FILES ${PROJECT_BINARY_DIR}/changelog.gz DESTINATION ${CMAKE_INSTALL_DOCDIR} ${DEBIAN_ONLY})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "multiplayer server whose rules are Lua mods that reload live")
set(CPACK_PACKAGE_DESCRIPTION "A small C core owns the network, and every game rule is in a Lua mod that
an operator can replace without dropping a player. This package has the
server, the terminal client, the page for browsers, the tools, the shipped
mods and the library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL program config)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "adduser, ca-certificates, init-system-helpers (>= 1.54~), libcurl4 (>= 7.85), libmicrohttpd12 (>= 0.9.71), lua-argparse, lua-busted, lua-dkjson, lua-readline")
if(MOONWIRE_VOICE)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopus0, libsdl2-2.0-0") # for players; a server needs neither
endif()
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm shlibs triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${HERE}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)

cmake_minimum_required(VERSION 3.18)
file(STRINGS core/include/moonwire.h VERSION_LINE REGEX "define MW_VERSION ")
string(REGEX MATCH "[0-9.]+" VERSION "${VERSION_LINE}")
project(moonwire VERSION ${VERSION} LANGUAGES C)

option(MOONWIRE_PROGRAM "Build the program and the packages, and not only the libraries" ON)
option(MOONWIRE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MOONWIRE_TESTS "Build the unit tests (needs cmocka)" OFF)
option(MOONWIRE_FUZZ "Build the fuzzer (needs clang and MOONWIRE_SANITIZE)" OFF)
option(MOONWIRE_FLEET "Build `serve --fleet` in (needs libnats)" OFF)
option(MOONWIRE_VOICE "Let clients speak and hear (needs libopus and SDL2)" ON)
option(MOONWIRE_WEB "Build the gateway for `--web` (needs wslay, usrsctp and OpenSSL)" OFF)
option(MOONWIRE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers)
if(MOONWIRE_WERROR)
  add_compile_options(-Werror)
endif()
if(MOONWIRE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -O1)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(MW_SANITIZED)
elseif(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON) # the hot paths are small functions in many files
endif()

if(MOONWIRE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

include(packaging/upstream.cmake)
if(EMSCRIPTEN)
  include(packaging/browser.cmake)
  return()
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(packaging/dependencies.cmake)
include(packaging/transport.cmake)
pkg_check_modules(CORE_LIBS REQUIRED IMPORTED_TARGET libsodium libzstd sqlite3)

include(packaging/libraries.cmake)

# The core as the Lua module `moonwire.core`, for busted.
set(MODULE_SOURCES core/app/module.c core/app/gateway_link.c core/app/huge_pages.c core/app/simnet.c core/app/watchdog.c)
add_library(lua_module MODULE ${MODULE_SOURCES})
set_target_properties(lua_module PROPERTIES PREFIX "" OUTPUT_NAME core LIBRARY_OUTPUT_DIRECTORY lua/moonwire
  EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(lua_module PRIVATE core)

if(MOONWIRE_PROGRAM)
  include(packaging/program.cmake)
  include(packaging/install.cmake)
endif()

if(MOONWIRE_FUZZ OR MOONWIRE_TESTS) # the second is for the linters, which need its flags
  add_executable(fuzz EXCLUDE_FROM_ALL spec/fuzz/fuzz.c spec/fuzz/migration.c spec/fuzz/playback.c spec/fuzz/scene.c
    ${MODULE_SOURCES})
  target_link_libraries(fuzz PRIVATE core lua -fsanitize=fuzzer)
endif()

if(MOONWIRE_TESTS)
  enable_testing()
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  add_executable(client_only spec/support/client_only.c)
  target_include_directories(client_only PRIVATE core/include)
  target_link_libraries(client_only PRIVATE client)

  add_executable(other_protocol spec/support/other_protocol.c)
  target_link_libraries(other_protocol PRIVATE enet_stock)

  add_executable(trial spec/trial/trial.c spec/trial/disk.c spec/trial/heap.c ${MODULE_SOURCES} ${LUA_OBJECTS})
  set_target_properties(trial PROPERTIES ENABLE_EXPORTS ON)
  set_source_files_properties(spec/trial/heap.c PROPERTIES COMPILE_OPTIONS "-fno-builtin;-fno-lto")
  target_link_libraries(trial PRIVATE core lua)

  add_library(rogue MODULE spec/support/rogue.c)
  set_target_properties(rogue PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY lua)
  target_link_libraries(rogue PRIVATE core)

  add_executable(floor spec/bench/floor.c)
  target_link_libraries(floor PRIVATE enet_stock PkgConfig::CORE_LIBS)

  add_executable(crowd spec/bench/crowd.c core/app/blocks.c)
  target_link_libraries(crowd PRIVATE core lua)

  file(GLOB UNIT_TESTS CONFIGURE_DEPENDS spec/unit/*_test.c)
  foreach(source ${UNIT_TESTS})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    if(name MATCHES "^(abi|api)_")
      target_include_directories(${name} PRIVATE core core/include)
      target_compile_definitions(${name} PRIVATE LIBRARY="$<TARGET_FILE:shared>")
      target_link_libraries(${name} PRIVATE shared PkgConfig::CMOCKA)
    else()
      target_link_libraries(${name} PRIVATE core lua PkgConfig::CMOCKA)
    endif()
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
endif()

# How others' code is fetched and built.
include(FetchContent)

set(MOONWIRE_SOURCES ${PROJECT_BINARY_DIR}/sources CACHE PATH "Where the tarballs are cached; a missing one is downloaded")

# fetch_source(NAME [PREFIX]) unpacks a tarball that is pinned in packaging/PREFIXsources.txt, and sets NAME_SOURCE_DIR.
macro(fetch_source name)
  file(STRINGS ${PROJECT_SOURCE_DIR}/packaging/${ARGN}sources.txt pin REGEX "^${name} ")
  separate_arguments(pin)
  list(POP_FRONT pin unused sha256 path)
  get_filename_component(tarball ${path} NAME)
  FetchContent_Declare(${name} URL https://deb.debian.org/debian/${path} ${pin} URL_HASH SHA256=${sha256}
    DOWNLOAD_DIR ${MOONWIRE_SOURCES} DOWNLOAD_NAME ${tarball} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
endmacro()

# A library of others' code, which Moonwire's warnings, sanitizers and link-time optimisation leave alone.
function(add_upstream_library name)
  add_library(${name} STATIC ${ARGN})
  target_compile_options(${name} PRIVATE -w -O2 -fno-sanitize=all -fno-semantic-interposition)
  set_target_properties(${name} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# ENet, built unpatched from the tarball that sources.txt pins.
fetch_source(enet)
set(ENET_C host.c list.c packet.c peer.c protocol.c)
list(TRANSFORM ENET_C PREPEND ${enet_SOURCE_DIR}/)

# `enet` is the protocol alone; core/link supplies its platform layer.
add_upstream_library(enet ${ENET_C})
target_include_directories(enet SYSTEM PUBLIC ${enet_SOURCE_DIR}/include)

# A thread that looks up a name can outlive its node, so a library that holds the core is never unloaded.
target_link_options(enet INTERFACE LINKER:-z,nodelete)

# ENet as its makers ship it, for the tests and benchmarks that stand for other programs.
add_upstream_library(enet_stock EXCLUDE_FROM_ALL ${ENET_C} ${enet_SOURCE_DIR}/callbacks.c ${enet_SOURCE_DIR}/unix.c)
target_include_directories(enet_stock SYSTEM PUBLIC ${enet_SOURCE_DIR}/include)
target_compile_definitions(enet_stock PRIVATE HAS_SOCKLEN_T)

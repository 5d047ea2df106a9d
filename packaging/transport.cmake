# ENet, built from the tarball that sources.txt pins.
fetch_source(enet)
file(GLOB ENET_C ${enet_SOURCE_DIR}/*.c)
add_upstream_library(enet ${ENET_C})
target_include_directories(enet SYSTEM PUBLIC ${enet_SOURCE_DIR}/include)
target_compile_definitions(enet PRIVATE HAS_SOCKLEN_T)

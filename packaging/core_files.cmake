# Sorts the core's files into SERVER_C, which only a server needs, and COMMON_C.
file(GLOB COMMON_C CONFIGURE_DEPENDS core/*/*.c)
list(FILTER COMMON_C EXCLUDE REGEX "/core/((app|browser|gateway)/[^/]*|api/sides[.]c)$")
set(SERVER_C ${COMMON_C})
list(FILTER SERVER_C INCLUDE REGEX "/core/(server/[^/]*|sync/[^/]*|os/(http|special_addresses)[.]c|link/(listen|listing|relay_host)[.]c)$")
list(FILTER SERVER_C EXCLUDE REGEX "/mirror[.]c$")
list(REMOVE_ITEM COMMON_C ${SERVER_C})

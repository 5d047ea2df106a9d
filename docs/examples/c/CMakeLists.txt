cmake_minimum_required(VERSION 3.18)
project(coins C)

find_package(moonwire REQUIRED)
add_executable(game game.c)
target_link_libraries(game PRIVATE moonwire::moonwire)
add_executable(game_static game.c)
target_link_libraries(game_static PRIVATE moonwire::static)

cmake_minimum_required(VERSION 3.18)
project(consumer C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(gemmrt REQUIRED IMPORTED_TARGET gemmrt)

add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE PkgConfig::gemmrt)

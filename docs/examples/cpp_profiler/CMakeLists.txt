cmake_minimum_required(VERSION 3.16)
project(profiled CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(switchboard CONFIG REQUIRED)
find_package(OpenCL REQUIRED)

add_executable(profiled main.cpp)
target_link_libraries(profiled PRIVATE switchboard::switchboard OpenCL::OpenCL)

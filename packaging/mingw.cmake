# The toolchain for Windows. It links the Universal CRT, which Windows has had since version 10: the older msvcrt.dll
# cannot give one thread a locale of its own.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
set(CMAKE_FIND_ROOT_PATH /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_C_FLAGS_INIT "-D_UCRT -D_WIN32_WINNT=0x0A00 -ffunction-sections")
foreach(kind EXE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-specs=${CMAKE_CURRENT_LIST_DIR}/ucrt.specs -static -Wl,--gc-sections")
endforeach()

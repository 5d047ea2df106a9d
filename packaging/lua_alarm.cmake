# The one change that is made to Lua's own files: its interpreter also stops for the flag of core/vm/alarm.h, wherever it would stop
# for a hook. That is after each jump and each call, and at the start of each function.

# Replaces lvm.c in the list LUA_C with a changed copy. Where LUAI_IGNORES_ALARM is defined, it compiles as before.
function(add_lua_alarm)
  file(READ ${lua_SOURCE_DIR}/src/lvm.c code)
  macro(change old new)
    string(FIND "${code}" "${old}" found)
    if(found EQUAL -1)
      message(FATAL_ERROR "This Lua's lvm.c lacks \"${old}\", so packaging/lua_alarm.cmake must be brought up to date.")
    endif()
    string(REPLACE "${old}" "${new}" code "${code}")
  endmacro()
  change("#include \"lvm.h\"" "#include \"lvm.h\"
#include <stdatomic.h>
atomic_int luai_alarm;
void (*luai_on_alarm)(lua_State *L);
#ifdef LUAI_IGNORES_ALARM
#define is_alarmed() 0
#else
#define is_alarmed() atomic_load_explicit(&luai_alarm, memory_order_acquire)
#endif")
  change("(trap = ci->u.l.trap)" "(trap = ci->u.l.trap | is_alarmed())")
  change("trap = L->hookmask;" "trap = L->hookmask | is_alarmed();")
  change("trap = luaG_traceexec(L, pc);" "if (is_alarmed()) luai_on_alarm(L); trap = luaG_traceexec(L, pc);")
  file(WRITE ${PROJECT_BINARY_DIR}/lvm.new "${code}")
  configure_file(${PROJECT_BINARY_DIR}/lvm.new ${PROJECT_BINARY_DIR}/lvm.c COPYONLY) # which keeps its time if it is the same
  list(TRANSFORM LUA_C REPLACE "^.*/lvm[.]c$" ${PROJECT_BINARY_DIR}/lvm.c)
  set(LUA_C ${LUA_C} PARENT_SCOPE)
endfunction()

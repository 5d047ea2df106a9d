# The two changes that are made to Lua's own files, both to its interpreter:
# - It also stops for the flag of core/vm/alarm.h, wherever it would stop for a hook. That is after each jump and each
#   call, and at the start of each function. Where LUAI_IGNORES_ALARM is defined, this compiles to nothing.
# - An assignment to a table that core/vm/shapes.h has made read-only goes to its `__newindex`, even for a key that it has.

# Replaces lvm.c in the list LUA_C with a changed copy.
function(change_lua)
  file(READ ${lua_SOURCE_DIR}/src/lvm.c code)
  macro(change old new)
    string(FIND "${code}" "${old}" found)
    if(found EQUAL -1)
      message(FATAL_ERROR "This Lua's lvm.c lacks \"${old}\", so packaging/lua_changes.cmake must be brought up to date.")
    endif()
    string(REPLACE "${old}" "${new}" code "${code}")
  endmacro()
  change("#include \"lvm.h\"" "#include \"lvm.h\"
#include \"${PROJECT_SOURCE_DIR}/core/vm/shapes.h\"
#define is_writable(t) luai_likely(!(hvalue(t)->flags & LUAI_READ_ONLY))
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
  foreach(table "s2v(ra)" upval)
    change(") {\n          luaV_finishfastset(L, ${table}," " && is_writable(${table})) {\n          luaV_finishfastset(L, ${table},")
  endforeach()
  change("luaV_fastgeti(L, s2v(ra), n, slot))" "luaV_fastgeti(L, s2v(ra), n, slot) && is_writable(s2v(ra)))")
  change("luaV_fastget(L, t, key, slot, luaH_get)) {\n      /* execute"
    "luaV_fastget(L, t, key, slot, luaH_get) && is_writable(t)) {\n      /* execute")
  file(WRITE ${PROJECT_BINARY_DIR}/lvm.new "${code}")
  configure_file(${PROJECT_BINARY_DIR}/lvm.new ${PROJECT_BINARY_DIR}/lvm.c COPYONLY) # which keeps its time if it is the same
  list(TRANSFORM LUA_C REPLACE "^.*/lvm[.]c$" ${PROJECT_BINARY_DIR}/lvm.c)
  set(LUA_C ${LUA_C} PARENT_SCOPE)
endfunction()

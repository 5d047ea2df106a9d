--- Prepares the program's Lua on Windows.
---
--- Windows has no packages of Lua libraries, so argparse, dkjson and busted come with the program. busted's three
--- modules in C are replaced with as much of each as it uses, on libuv, which reads paths as UTF-8.
local system = require "moonwire.program.base.system"
local uv = require "luv"

local folder = system.shared_folder "lua"
  or error("the folder share/moonwire is missing; unpack all of the zip, and leave this program in its bin", 0)

--- `package.path` cannot name a folder that has "?" or ";" in its path, so this takes its place.
package.searchers[2] = function(name)
  local stem = folder .. "/" .. name:gsub("%.", "/")
  for _, path in ipairs { stem .. ".lua", stem .. "/init.lua", package.searchpath(name, package.path) } do
    if uv.fs_stat(path) then return assert(loadfile(path)), path end
  end
end

---@param stat fun(path: string): table?, string?
---@return fun(path: string, wanted: string?): any, string?
local function attributes_by(stat)
  return function(path, wanted)
    local found, problem = stat(path)
    if not found then return nil, problem end
    local all = { mode = found.type, size = found.size, modification = found.mtime.sec }
    return wanted == nil and all or all[wanted]
  end
end

package.loaded.lfs = {
  attributes = attributes_by(uv.fs_stat),
  symlinkattributes = attributes_by(uv.fs_lstat),
  currentdir = uv.cwd,
  chdir = uv.chdir,
  dir = function(path)
    local listing = assert(uv.fs_scandir(path))
    return function() return (uv.fs_scandir_next(listing)) end
  end,
}

package.loaded["system.core"] = {
  gettime = function()
    local seconds, microseconds = uv.gettimeofday()
    return seconds + microseconds / 1e6
  end,
  monotime = function() return uv.hrtime() / 1e9 end,
  sleep = function(seconds) uv.sleep(math.ceil(seconds * 1000)) end,
}

package.loaded["term.core"] = { isatty = function(file) return file == io.stdout and uv.guess_handle(1) == "tty" end }

--- The C library writes to a console in a legacy code page, or byte by byte. libuv passes UTF-8 on whole.
local DESCRIPTORS = { [io.stdout] = 1, [io.stderr] = 2 }
local file_methods = getmetatable(io.stdout).__index
local write = file_methods.write

function file_methods.write(file, ...)
  if not DESCRIPTORS[file] then return write(file, ...) end
  uv.fs_write(DESCRIPTORS[file], table.concat { ... })
  return file
end

rawset(io, "write", function(...) return io.output():write(...) end)
rawset(_G, "print", function(...)
  local words = table.pack(...)
  for index = 1, words.n do
    words[index] = tostring(words[index])
  end
  io.stdout:write(table.concat(words, "\t"), "\n")
end)

--- Mods written inside a spec.
local inline = {}

local PRELUDE = 'local mw = require "moonwire"; '

--- The files of a mod, from `schema`, `server`, `client` and `depends`; any other key is a path.
--- The scripts get `mw`, without their line numbers moving.
function inline.files(parts)
  local files = {}
  for key, contents in pairs(parts) do
    if key == "schema" then
      files["schema.mw"] = contents
    elseif key == "server" or key == "client" then
      files[key .. ".lua"] = PRELUDE .. contents
    elseif key == "depends" then
      files["mod.lua"] = ('return { version = "1.0.0", depends = { %s = "*" } }'):format(contents)
    else
      files[key] = contents
    end
  end
  return files
end

--- Unless `options` has a script budget, it is so wide that no spec depends on the machine's speed.
function inline.serve_all(mods, options)
  options = options or {}
  options.files, options.budget = {}, options.budget or 10000
  for name, parts in pairs(mods) do
    options.files[name] = inline.files(parts)
    options.files[name]["mod.lua"] = options.files[name]["mod.lua"] or 'return { version = "1.0.0" }'
  end
  return require("moonwire.test").server(options) -- only here: specs of real processes need no core
end

--- A server with one mod, named "m".
function inline.serve(parts, options) return inline.serve_all({ m = parts }, options) end

--- Bytes that cannot be compressed. The same seed gives the same bytes.
function inline.noise(size, seed)
  local parts, words, state = {}, {}, (seed or 1) * 0x9E3779B97F4A7C15 | 1
  local format = "<" .. ("i8"):rep(64)
  for part = 1, size // 512 + 1 do
    for word = 1, 64 do
      state = state ~ state << 13
      state = state ~ state >> 7
      state = state ~ state << 17
      words[word] = state
    end
    parts[part] = format:pack(table.unpack(words))
  end
  return table.concat(parts):sub(1, size)
end

--- The SHA-256 of some bytes, in hex, from a program that is not Moonwire.
function inline.sha256(bytes)
  local path = os.tmpname()
  inline.write("", { [path] = bytes })
  local output <close> = assert(io.popen("sha256sum " .. path))
  local hash = output:read(64)
  os.remove(path)
  return hash
end

--- The error that a function raises.
function inline.error_of(fn, ...)
  local ok, problem = pcall(fn, ...)
  assert(not ok, "expected an error")
  return problem
end

--- The lines of a node's log that start with ">", which is how these mods report.
function inline.said(member)
  local lines = {}
  for _, line in ipairs(member.log) do
    lines[#lines + 1] = line:match "^>%s*(.*)" and line:match("^>%s*(.*)"):gsub("\t", " ") or nil
  end
  return lines
end

--- How many lines of a log, or of a chat, contain this text.
function inline.count(lines, part)
  local count = 0
  for _, line in ipairs(lines) do
    if (line.text or line):find(part, 1, true) then count = count + 1 end
  end
  return count
end

--- A new folder, which is removed when the spec ends.
function inline.folder(finally)
  local path = os.tmpname()
  assert(os.remove(path) and require("lfs").mkdir(path))
  if finally then finally(function() inline.remove(path) end) end
  return path
end

function inline.remove(path)
  local lfs = require "lfs"
  if lfs.symlinkattributes(path, "mode") == "directory" then
    for name in lfs.dir(path) do
      if name ~= "." and name ~= ".." then inline.remove(path .. "/" .. name) end
    end
  end
  os.remove(path)
end

function inline.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function inline.write(folder, files)
  for path, contents in pairs(files) do
    for slash in (folder .. "/" .. path):gmatch "()/" do
      require("lfs").mkdir((folder .. "/" .. path):sub(1, slash))
    end
    local file <close> = assert(io.open(folder .. "/" .. path, "wb"))
    file:write(contents)
  end
end

return inline

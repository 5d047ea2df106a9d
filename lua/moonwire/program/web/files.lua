--- The files of the page for browsers, which scripts/web builds. All but index.html are in a folder that is named after
--- their hash, so a browser keeps them for good. Each has a compressed twin.
local system = require "moonwire.program.base.system"
local uv = require "luv"

local KINDS = {
  html = "text/html; charset=utf-8",
  js = "text/javascript; charset=utf-8",
  css = "text/css; charset=utf-8",
  svg = "image/svg+xml",
  wasm = "application/wasm",
}

--- The page loads nothing from elsewhere. It may open a WebSocket to anywhere, since a game can move to another server.
local POLICY = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self'; "
  .. "connect-src 'self' ws: wss:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
  .. "require-trusted-types-for 'script'"

local files = {}

--- Finds the folder with gateway.so and `site`.
---@return string? folder
function files.find_folder()
  local module = system.program_part "web/gateway.so"
  local folder = module and module:match "^(.*)/"
  return folder and uv.fs_stat(folder .. "/site/index.html") and folder
end

---@param kind string a key of KINDS, or a media type
---@return table<string, string>
function files.headers(kind)
  return {
    ["Content-Type"] = KINDS[kind] or kind,
    ["Content-Security-Policy"] = POLICY,
    ["X-Content-Type-Options"] = "nosniff",
    ["Referrer-Policy"] = "no-referrer",
  }
end

--- Answers a GET, unless there is no such file.
---@param site string the folder
---@param request mw.HttpRequest
---@return integer? status
---@return table<string, string>? headers
---@return string? body
---@return string? file
function files.answer(site, request)
  local is_index = request.path == "/"
  local kind = is_index and "html" or request.path:match "^/%x+/[%l%d_/]+%.(%l+)$"
  local is_compressed = (request.headers["accept-encoding"] or ""):find "%f[%w]gzip%f[%W]"
  local path = site .. (is_index and "/index.html" or request.path) .. (is_compressed and ".gz" or "")
  local facts = KINDS[kind] and uv.fs_stat(path)
  if not facts then return nil end
  local headers = files.headers(kind)
  headers["Cache-Control"] = is_index and "no-cache" or "public, max-age=31536000, immutable"
  headers.ETag, headers.Vary = ('"%x-%x"'):format(facts.mtime.sec, facts.size), "Accept-Encoding"
  if request.headers["if-none-match"] == headers.ETag then return 304, headers, "" end
  headers["Content-Encoding"] = is_compressed and "gzip" or nil
  return 200, headers, nil, path
end

return files

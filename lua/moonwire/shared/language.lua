--- Language tags, as in BCP 47: "de", "pt-BR" or "zh-Hant-TW".

local MAX_BYTES = 35

local language = { DEFAULT = "en" }

--- Reads a tag in any case, or the name of a POSIX locale such as "pt_BR.UTF-8".
---@param given any
---@return string? tag in its usual spelling; nil if this names no language
function language.parse(given)
  if type(given) ~= "string" or #given > MAX_BYTES then return nil end
  local parts = {}
  for part in (given:match "^[^.@]*" .. "-"):gmatch "([^_-]*)[_-]" do
    if not part:find(parts[1] and "^%w%w+$" or "^%a%a%a?$") or #part > 8 then return nil end
    local capitals = parts[1] and (#part == 2 and 2 or #part == 4 and 1) or 0
    parts[#parts + 1] = part:sub(1, capitals):upper() .. part:sub(capitals + 1):lower()
  end
  return table.concat(parts, "-")
end

--- Returns the language to fall back on: "pt" for "pt-BR", and nil for "pt".
---@param tag string
---@return string?
function language.parent(tag) return tag:match "^(.*)%-" end

--- Finds the user's language as gettext does: the first of $LANGUAGE, unless the locale is "C", or else the locale's.
---@param getenv fun(name: string): string?
---@return string? tag
function language.from_environment(getenv)
  local function read(name) return getenv(name) ~= "" and getenv(name) or nil end
  local locale = language.parse(read "LC_ALL" or read "LC_MESSAGES" or read "LANG")
  return locale and language.parse((read "LANGUAGE" or ""):match "[^:]+") or locale
end

return language

--- Keeps the documentation navigable: its links resolve, and the files that it points a contributor to exist.
local inline = require "spec.support.inline"

local function exists(path)
  local file = io.open(path)
  return file ~= nil and file:close()
end

--- A page without its fenced code, where brackets and "#" are not Markdown.
local function prose(path) return (inline.read(path):gsub("```.-```", "")) end

--- The set of a page's anchors, made from its headings as GitHub makes them.
local function anchors(path)
  local set = {}
  for heading in ("\n" .. prose(path)):gmatch "\n#+ ([^\n]+)" do
    set[heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-")] = true
  end
  return set
end

local function pages()
  local list, find = {}, io.popen "find ./*.md docs -name '*.md'"
  for path in find:lines() do
    list[#list + 1] = path
  end
  find:close()
  return list
end

describe("the documentation", function()
  it("has no relative link to a missing file or heading", function()
    local broken, links = {}, 0
    for _, page in ipairs(pages()) do
      for file, anchor in prose(page):gsub("`[^`\n]*`", ""):gmatch "%]%(([^)#]*)#?([^)]*)%)" do
        local target = file == "" and page or page:match ".*/" .. file
        local found = file:find "^https?:" or exists(target) and (anchor == "" or anchors(target)[anchor])
        broken[#broken + 1] = not found and ("%s: %s#%s"):format(page, file, anchor) or nil
        links = links + 1
      end
    end
    assert.same({}, broken)
    assert.is_true(links > 100)
  end)

  it("names only files and folders that exist", function()
    local folders = { core = true, docs = true, lua = true, mods = true, packaging = true, scripts = true, spec = true }
    local missing, paths = {}, 0
    for _, page in ipairs(pages()) do
      for path, folder in prose(page):gmatch "`((%l+)/[%w_./-]+)`" do
        missing[#missing + 1] = folders[folder] and not exists(path) and ("%s: %s"):format(page, path) or nil
        paths = paths + 1
      end
    end
    assert.same({}, missing)
    assert.is_true(paths > 100)
  end)
end)

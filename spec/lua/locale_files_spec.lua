--- Reading and checking locale files, CLDR's plural rules, and the names of languages.
local core = require "moonwire.core"
local inline = require "spec.support.inline"
local language = require "moonwire.shared.language"
local limits = require "spec.support.limits"
local numbers = require "moonwire.shared.locale.numbers"
local options = require "moonwire.shared.options"
local unicode = require "moonwire.unicode"

--- What `moonwire check` says of a mod with these files, as "file:line: message".
local function check(folder, files)
  files["mod.lua"] = files["mod.lua"] or 'return { version = "1.0.0" }'
  inline.write(folder .. "/m", files)
  local lines = {}
  for index, problem in ipairs(core.node():call("check", folder).problems) do
    lines[index] = ("%s:%d: %s"):format(problem.file, problem.line, problem.message)
  end
  return lines
end

describe("a locale file", function()
  it("reads the same with a BOM and CRLF", function()
    local contents = '\xEF\xBB\xBF-- Grüße\r\nreturn {\r\n  hello = "Grüß dich",\r\n}\r\n'
    assert.equal("Grüß dich", limits.eval(inline.serve { ["locale/en.lua"] = contents }, 'tostring(mw.t "hello")'))
  end)

  it("is refused with its place and the cause, and never run", function()
    for contents, says in pairs {
      ['print "x"'] = 'm/locale/de.lua:1:1: expected "return"',
      ['return {\n a = "x" .. "y" }'] = 'm/locale/de.lua:2:10: expected "," or "}"',
      ['return {\n a = "Gr\xFC\xDFe" }'] = "m/locale/de.lua:2:9: this is not UTF-8",
      ["\xFF\xFEr\0e\0"] = "m/locale/de.lua:1:1: this file is saved as UTF-16",
      ['return { a = "x",\n a = "y" }'] = 'm/locale/de.lua:2:2: "a" is already at m/locale/de.lua:1:10',
      ['return { "x" }'] = "a text needs a key",
      ["return { a = 1 }"] = '"a" must be a string, or a table of plural forms',
      ['return { a = { one = "x" } }'] = '"a" needs the plural form "other"',
      ['return { shop = { title = "x" } }'] = '"shop" has "title", which is no plural form; keys do not nest',
    } do
      assert.matches(says, inline.error_of(inline.serve, { ["locale/de.lua"] = contents }), 1, true)
    end
  end)

  it("must be named for a language, and be the only one for it", function()
    for path, says in pairs {
      ["locale/german.lua"] = "name a locale file for its language",
      ["locale/de/shop.lua"] = "name a locale file for its language",
      ["locale/pt_BR.lua"] = "m/locale/pt-BR.lua is for the same language",
    } do
      local files = { [path] = "return {}", ["locale/pt-BR.lua"] = "return {}" }
      assert.matches(says, inline.error_of(inline.serve, files), 1, true)
    end
  end)

  it("leaves the old texts in force when it fails a reload", function()
    local server = inline.serve { ["locale/en.lua"] = 'return { a = "old" }' }
    assert.matches("m/locale/en.lua:1", inline.error_of(server.reload, server, "m", { ["locale/en.lua"] = "return {" }))
    local files =
      { ["locale/en.lua"] = 'return { a = "new" }', ["server.lua"] = 'error(tostring(require("moonwire").t "a"))' }
    assert.matches("server.lua:1: new", inline.error_of(server.reload, server, "m", files))
    assert.equal("old", limits.eval(server, 'tostring(mw.t "a")'))
  end)
end)

describe("moonwire check", function()
  it("lists missing keys, and placeholders and plural forms that do not match", function()
    local lines = check(inline.folder(finally), {
      ["locale/en.lua"] = 'return { hi = "Hi {name}", bye = "Bye", n = { zero = "", one = "One", other = "{count}" } }',
      ["locale/en-GB.lua"] = 'return { bye = "Cheerio" }',
      ["locale/pl.lua"] = 'return {\n hi = "Hej {nmae}",\n n = { one = "", few = "", other = "" }, only = "" }',
      ["locale/ja.lua"] = 'return { hi = "{name}", bye = "", n = "{count}", only = "" }',
      ["server.lua"] = [[local mw = require "moonwire"
        local t = mw.t; local x = "x"
        print(t "byee", mw.t("hi", { name = t("bye") }), mw.t(x == "y" and "bye" or 'gone'))
        print(mw.t("hi", { nam = mw.t("n", { count = 1 }) }), mw.t "n")
        print(mw.t("is_" .. x), mw.t("hi", { [x] = 1 }), mw.t("hi", mw.copy {})) -- mw.t "comment"]],
    })
    assert.same({
      'm/locale/en.lua:1: en lacks 1 key: "only"',
      'm/locale/en.lua:1: "n" has the plural form "zero", which en never uses; write ["=0"]',
      'm/locale/en-GB.lua:1: en-GB lacks 1 key: "only"',
      'm/locale/pl.lua:1: pl lacks 1 key: "bye"',
      'm/locale/pl.lua:2: "hi" has {nmae}, which the original text lacks; did you mean "name"?',
      'm/locale/pl.lua:2: "hi" lacks {name}, which the original text has',
      'm/locale/pl.lua:3: "n" lacks the plural form "many", which pl needs',
      'm/server.lua:3: no locale file has the key "byee"; did you mean "bye"?',
      'm/server.lua:3: no locale file has the key "gone"',
      'm/server.lua:4: "hi" needs the value "name"; did you mean "nam"?',
      'm/server.lua:4: "n" needs the value "count"',
    }, lines)
  end)

  it("says when the default language has no file", function()
    local lines = check(inline.folder(finally), { ["locale/de.lua"] = 'return { a = "" }', ["server.lua"] = "" })
    assert.same({ 'm/mod.lua:1: the default language, en, lacks 1 key: "a"' }, lines)
  end)

  it("says that texts in another format are not read", function()
    local lines = check(inline.folder(finally), { ["locale/de.json"] = "{}", ["locale/README.md"] = "" })
    assert.same({ "m/locale/de.json:1: this file is not read; texts go in locale/de.lua" }, lines)
  end)

  it("compares a translation of Moonwire's messages with the English", function()
    local lines = check(inline.folder(finally), { ["locale/moonwire/fr.lua"] = 'return { moved = "", no_chta = "" }' })
    assert.equal('m/locale/moonwire/fr.lua:1: "moved" lacks {name}, which the original text has', lines[1])
    assert.matches('fr lacks %d+ keys: "banned", ', lines[2])
    assert.equal('m/locale/moonwire/fr.lua:1: Moonwire has no message "no_chta"; did you mean "no_chat"?', lines[3])
  end)

  it("finds Moonwire's German complete, when it is offered as another language", function()
    local german = inline.read "lua/moonwire/shared/locale/messages/de.lua"
    local manifest = 'return { version = "1.0.0", side = "client" }'
    assert.same({}, check(inline.folder(finally), { ["mod.lua"] = manifest, ["locale/moonwire/nl.lua"] = german }))
  end)
end)

describe("Moonwire's messages", function()
  it("include every key that its code names", function()
    local english, count = require "moonwire.shared.locale.messages.en", 0
    local search <close> =
      assert(io.popen [[grep -rhoE '(phrase\.built_in|words\.say)[ (]"[a-z_]*[a-z]"' lua/moonwire]])
    for line in search:lines() do
      assert.is_string(english[line:match '"(.*)"'], line)
      count = count + 1
    end
    assert.is_true(count > 100)
  end)
end)

describe("the plural rules", function()
  it("put each of CLDR's own samples in its category, in every language", function()
    local count = 0
    for number = 0, 26 * 26 * 27 - 1 do
      local tag = string.char(97 + number % 26, 97 + number // 26 % 26, 96 + number // 676):gsub("`", "")
      for category, samples in (unicode.plural_rules(tag) or ""):gmatch "(%a+): [^@]*([^;]*);" do
        for digits in samples:gsub("[%d.]+[ce]%d+", ""):gmatch "[%d.]+" do
          assert.equal(
            ("%s %s %s"):format(tag, digits, category),
            ("%s %s %s"):format(tag, digits, numbers.category(digits, tag))
          )
          count = count + 1
        end
      end
    end
    assert.is_true(count > 3000)
  end)

  it("and the separators are a region's own, or else its language's", function()
    assert.same(
      { "one", "other", "other" },
      { numbers.category("0", "pt-BR"), numbers.category("0", "pt-PT"), numbers.category("1", "qqq") }
    )
    assert.same({ "0,5", "0.5" }, { numbers.format(0.5, "de-DE"), numbers.format(0.5, "de-CH") })
  end)
end)

describe("a language", function()
  it("is read from a tag or the name of a locale", function()
    for given, tag in pairs {
      DE = "de",
      ["pt_br.UTF-8"] = "pt-BR",
      ["zh-hant-tw"] = "zh-Hant-TW",
      ["sr_RS@latin"] = "sr-RS",
      ["es-419"] = "es-419",
    } do
      assert.equal(tag, language.parse(given))
    end
    for _, given in ipairs { "", "C", "C.UTF-8", "POSIX", "german", "de-", "de/../x", "de" .. ("-aa"):rep(12), 1 } do
      assert.is_nil(language.parse(given), given)
    end
  end)

  it("is an option of the library", function()
    assert.equal("pt-BR", options.from_library("join", { language = "pt_br" }).language)
    assert.matches("must be a language", inline.error_of(options.from_library, "join", { language = "German" }))
  end)

  it("comes from the environment as it does for gettext", function()
    local function from(variables)
      return language.from_environment(function(name) return variables[name] end)
    end
    assert.equal("de-DE", from { LANG = "de_DE.UTF-8", LC_ALL = "" })
    assert.equal("fr", from { LANG = "de", LC_MESSAGES = "fr" })
    assert.equal("it", from { LANG = "de", LC_MESSAGES = "fr", LC_ALL = "it" })
    assert.equal("pt-BR", from { LANG = "de", LANGUAGE = "pt_BR:pt" })
    assert.is_nil(from { LANG = "de", LANGUAGE = "pt", LC_ALL = "C" })
    assert.is_nil(from {})
  end)
end)

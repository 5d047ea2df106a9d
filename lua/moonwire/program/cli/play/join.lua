--- `moonwire join`: plays on the server that the command names, or on one that the player picks from a list.
local Guest = require "moonwire.program.cli.play.guest"
local Session = require "moonwire.program.cli.play.session"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local uv = require "luv"
local words = require "moonwire.program.base.words"

--- Joins `flags.target`, and plays until the connection ends.
---@param flags table
---@return integer exit_code
---@return mw.Notice? refusal why the player never got in; the caller must show it
local function play(flags)
  local guest = Guest.new(flags)
  local exit_code = guest.session:run()
  if not guest.has_played and not flags.headless then return exit_code, guest.session.closed end
  guest.session:report_end()
  return exit_code
end

--- At a terminal, a refusal leads to a prompt for the password, or back to the list that the player came from.
---@param flags table
---@return integer? exit_code nil if the player chose to host instead
local function play_at_terminal(flags)
  local choose = require "moonwire.program.cli.play.choose"
  local from_list, problem = not flags.target, nil
  while flags.target or choose.server(flags, problem) do
    if flags.command == "host" then return nil end
    local ok, result, refusal = pcall(play, flags)
    if not ok and not from_list then error(result, 0) end
    if not ok then refusal = { type = "closed", text = tostring(result) } end
    if not refusal then return result end
    loop.reset()
    local needs_password = refusal.reason == "password" or refusal.reason == "invite"
    if not (needs_password and choose.password(flags, refusal.text)) then
      if not from_list or loop.is_stopping() then
        log.fatal(refusal.text)
        return 1
      end
      flags.target, flags.password, problem = nil, nil, refusal.text
    end
  end
  return 0
end

--- A password is meant for one server. So --password goes only to the server that the command names, or else to the
--- first that is picked, and $MOONWIRE_PASSWORD never goes to a picked one.
---@param flags table the command line
---@return integer? exit_code
return function(flags)
  if not flags.target and (flags.headless or uv.guess_handle(0) ~= "tty") then
    error('give an address or an invite; "moonwire find" lists servers', 0)
  end
  for _, key in ipairs(not flags.standby and { "listen", "advertise", "data" } or {}) do
    if flags[key] then error(("--%s goes with --standby"):format(key), 0) end
  end
  Session.require_terminal(flags)
  words.choose_language(flags.language)
  if flags.target then flags.password = flags.password or os.getenv "MOONWIRE_PASSWORD" end
  if flags.headless then return (play(flags)) end
  return play_at_terminal(flags)
end

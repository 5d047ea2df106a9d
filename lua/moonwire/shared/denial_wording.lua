--- The default sentence for each built-in reason of a denial. sandbox/denials.lua prefers the denial's own text, and
--- then the mod's `mw.wording`. A client node uses these directly for a mod whose scripts it does not run.
---@type table<string, string>
return {
  inactive = "This mod is not active for you. Rejoin to try again.",
  stale = "The rules changed just as you did that. Try again.",
  rate = "You are doing that too often.",
  invalid = "That is no longer there.",
  forbidden = "You are not allowed to do that.",
  error = "Something went wrong on the server.",
  absent = "That player is not here, or does not run this mod.",
  disabled = "This server does not pass messages between players.",
  interrupted = "The host was lost just then, so that may or may not have happened.",
  offline = "You are not connected.",
}

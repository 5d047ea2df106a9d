--- What the built-in reasons for a denial say, unless a mod's `mw.wording` says otherwise.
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
  offline = "You are not connected.",
}

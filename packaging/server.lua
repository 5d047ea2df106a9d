-- The config file of the moonwire service. It is data, and is never run. `man moonwire` lists the keys.
return {
  data = "/var/lib/moonwire",
  mods = "/etc/moonwire/mods", -- your own; the shipped ones are found without being copied here
  load = { "crewswap", "chat" },

  listen = "127.0.0.1:27650", -- "0.0.0.0:27650" lets other machines join
  -- http = "127.0.0.1:27651",
  -- log = "json",
  -- fetch = { webhook = { "discord.com" } }, -- the hosts that each mod may reach

  -- `moonwire ctl` can change and save these, as long as they are not set here.
  -- name = "My server",
  -- password = "",
  -- max_players = 256,
  -- allow_list = true,
}

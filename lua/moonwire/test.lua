--- The name under which a mod's specs require the harness. `moonwire test` supplies one with other folders.
return require "moonwire.program.harness" { mods = "mods" }

--- The name under which a mod's specs require the harness.
return require "moonwire.program.harness"

return { version = "1.0.0", description = "A top-down shooter, with bots.", optional = { lobby = ">=1.0" } }

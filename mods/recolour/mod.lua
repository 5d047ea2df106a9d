return { version = "1.0.0", side = "client", description = "Pick four colours; everyone else with the mod sees them." }

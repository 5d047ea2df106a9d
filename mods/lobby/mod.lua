return { version = "1.0.0", description = "Parties, rooms and a queue, for any game that has matches.", game = false }

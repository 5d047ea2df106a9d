return { version = "1.0.0", description = "A library: claim a place in the crew of any entity." }

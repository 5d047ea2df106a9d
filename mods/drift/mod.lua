return { version = "1.0.0", description = "A library: decides when a client that runs its own physics should resync." }

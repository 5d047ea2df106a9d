return { version = "1.0.0", description = "Build and run a data centre together, in a world that is saved." }

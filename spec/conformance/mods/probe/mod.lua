return { version = "1.0.0", description = "What the conformance client talks to." }

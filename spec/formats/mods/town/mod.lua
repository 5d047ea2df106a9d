return { version = "1.0.0", description = "Wrote the data in spec/formats, and reads it back." }

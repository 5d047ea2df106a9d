return { version = "1.0.0", description = "Mark a spot with a coded laser, and watch a seeker find it." }

return { version = "1.0.0", description = "Chat, whispers, and who came and went." }

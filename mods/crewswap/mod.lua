return { version = "1.0.0", description = "Switch which member of the crew you control; bots run the rest." }

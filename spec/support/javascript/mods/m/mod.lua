return { version = "1.0.0", depends = { other = "*" } }

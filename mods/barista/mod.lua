return { version = "1.0.0", description = "An employee for the data centre.", depends = { datacenter = ">=1.0" } }

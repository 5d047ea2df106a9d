return {
  version = "1.0.0",
  description = "Drive trains together: each client runs the physics, and the server corrects it.",
  depends = { crew = ">=1.0", drift = ">=1.0" },
}

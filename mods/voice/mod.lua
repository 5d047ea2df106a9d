return {
  version = "1.0.0",
  description = "Voice: to everyone, by distance or by channel, with a mute for the operator.",
  game = false,
}

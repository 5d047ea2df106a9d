return {
  version = "1.0.0",
  description = "The town's shop, whose items are a JSON file.",
  game = false,
  depends = { town_bank = ">=1.0" },
}

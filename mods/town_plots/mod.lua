return {
  version = "1.0.0",
  description = "Plots of land on which only their owner may build.",
  game = false,
  depends = { town = ">=1.0", town_bank = ">=1.0" },
}

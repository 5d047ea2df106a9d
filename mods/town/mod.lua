return {
  version = "1.0.0",
  description = "A town in which to walk and build.",
  depends = { town_shop = ">=1.0" },
}

return {
  town = "Town",
  build_here = "build here; w a s d walk",
  far = "That is too far away.",
  taken = "Something stands there already.",
  built = "{date}: {who} built a {what}.",
}

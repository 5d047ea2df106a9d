return {
  town = "Town",
  build_here = "build here",
  keys = "w a s d walk, and a click builds",
  far = "That is too far away.",
  taken = "Something stands there already.",
  built = "{date}: {who} built a {what}.",
}

return {
  town = "Town (w a s d to walk)",
  build_here = "build here",
  far = "That is too far away.",
  taken = "Something stands there already.",
  built = "{date}: {who} built a {what}.",
}

-- Translated by a language model.
return {
  town = "Stadt",
  build_here = "hier bauen",
  keys = "w a s d gehen, und ein Klick baut",
  far = "Das ist zu weit weg.",
  taken = "Dort steht schon etwas.",
  built = "{date}: {who} hat gebaut: {what}.",
}

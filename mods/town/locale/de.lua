-- Translated by a language model.
return {
  town = "Stadt",
  build_here = "hier bauen; w a s d gehen",
  far = "Das ist zu weit weg.",
  taken = "Dort steht schon etwas.",
  built = "{date}: {who} hat gebaut: {what}.",
}

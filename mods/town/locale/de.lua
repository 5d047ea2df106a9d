-- Translated by a language model.
return {
  town = "Stadt (gehen mit w a s d)",
  build_here = "hier bauen",
  far = "Das ist zu weit weg.",
  taken = "Dort steht schon etwas.",
  built = "{date}: {who} hat gebaut: {what}.",
}

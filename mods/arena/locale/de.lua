-- Translated by a language model.
return {
  arena = "Arena",
  brawl = "Getümmel",
  duel = "Duell",
  scores = "Punkte",
  rockets = { one = "▲ {count} Rakete", other = "▲ {count} Raketen" },
  down = "Du liegst am Boden.",
  keys = "w a s d gehen, Pfeile oder Klick feuern, Leertaste: Rakete",
  won = "{who} gewinnt die Runde.",
}

return {
  arena = "Arena",
  brawl = "Brawl",
  duel = "Duel",
  scores = "Scores",
  rockets = { one = "▲ {count} rocket", other = "▲ {count} rockets" },
  down = "You are down.",
  keys = "w a s d walk, arrows or a click fire, Space launches a rocket",
  won = "{who} wins the round.",
}

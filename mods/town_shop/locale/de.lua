-- Translated by a language model.
return {
  shop = "Laden",
  unknown = "Das verkauft der Laden nicht.",

  tree = "Baum",
  well = "Brunnen",
  house = "Haus",
}

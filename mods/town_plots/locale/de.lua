-- Translated by a language model.
return {
  plot = "Grundstück",
  name = "Name",
  free = { one = "Zu haben für {count} Münze.", other = "Zu haben für {count} Münzen." },
  yours = "Dieses Grundstück gehört dir.",
  belongs = "{plot} gehört {who}.",
  needs_name = "Ein Grundstück braucht einen Namen.",
}

-- Translated by a language model.
return {
  bank = "Bank",
  balance = { one = "Du hast {count} Münze.", other = "Du hast {count} Münzen." },
  collect = "Tagesprämie abholen",
  collected = "Du hast die heutige Prämie schon bekommen.",
  poor = { one = "Dir fehlt {count} Münze.", other = "Dir fehlen {count} Münzen." },
  pay_help = "Gib jemandem Münzen, auch in Abwesenheit.",
  amount = "Zahle mindestens eine Münze.",
  paid = { one = "Du hast {to} {count} Münze gezahlt.", other = "Du hast {to} {count} Münzen gezahlt." },
  received = { one = "{from} hat dir {count} Münze gezahlt.", other = "{from} hat dir {count} Münzen gezahlt." },
}

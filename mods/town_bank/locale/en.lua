return {
  bank = "Bank",
  balance = { one = "You have {count} coin.", other = "You have {count} coins." },
  collect = "Collect today's reward",
  collected = "You have had today's reward.",
  poor = { one = "You need {count} more coin.", other = "You need {count} more coins." },
  pay_help = "Give coins to a player, even one who is away.",
  amount = "Pay at least one coin.",
  paid = { one = "You paid {to} {count} coin.", other = "You paid {to} {count} coins." },
  received = { one = "{from} paid you {count} coin.", other = "{from} paid you {count} coins." },
}

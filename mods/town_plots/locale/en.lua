return {
  plot = "Plot",
  name = "Name",
  free = { one = "Claim it for {count} coin.", other = "Claim it for {count} coins." },
  yours = "This plot is yours.",
  belongs = "{plot} belongs to {who}.",
  needs_name = "A plot needs a name.",
}

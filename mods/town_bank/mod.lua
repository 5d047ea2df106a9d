return { version = "1.0.0", description = "The town's money: a daily reward and a leaderboard.", game = false }

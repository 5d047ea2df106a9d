require "shared.rules"

require("moonwire").handle("go", function() return { data = 1 } end)

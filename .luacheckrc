std = "lua54"
max_line_length = 120
self = false
files["**/spec/**"] = { std = "+busted" }
exclude_files = { "**/.types" }
files["lua/types"] = { unused = false, max_line_length = false }
files["**/locale/[a-z][a-z].lua"] = { max_line_length = false }
files["**/locale/messages"] = { max_line_length = false }
files["docs/examples/love"] = { std = "luajit+love" }

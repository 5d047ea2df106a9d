--- A restart forgets the ids of entities that were not saved.
local db = require "moonwire.sys.db"
local world = require "moonwire.sys.world"

local resume = world.resume
function world.resume() resume(db.read("SELECT total(id) FROM (SELECT max(id) AS id FROM entities)")[1][1] // 1) end

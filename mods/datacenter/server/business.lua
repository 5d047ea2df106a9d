--- The clock, the customers and the staff.
local actions = require "server.actions"
local mw = require "moonwire"
local rules = require "shared.rules"

local Avatar, Cable, Customer, Device = mw.entity "Avatar", mw.entity "Cable", mw.entity "Customer", mw.entity "Device"
local Employee, Figure, Job = mw.entity "Employee", mw.entity "Figure", mw.entity "Job"

local MINUTE_S, OFFERS, MAX_STAFF, BREAKDOWN_ODDS = 0.25, 2, 8, 1 / 30
local STAFF_SPEED, SIGHT = 4, 14
local CUSTOMERS = { "Fern Mail", "Orbit Maps", "Quill Books", "Tide Radio", "Acorn Bank", "Lumen Games", "Pixel Post" }
local STAFF = { "Sam", "Kit", "Jo", "Lee", "Max", "Ari", "Noa", "Rio" }

local business = {}

function business.make_offers()
  local company, open = actions.company(), Customer:count { accepted = false }
  for _ = open + 1, OFFERS do
    local servers = math.min(16, 1 + company.offers // 2)
    Customer:spawn {
      name = CUSTOMERS[company.offers % #CUSTOMERS + 1],
      servers = servers,
      pays = servers * 60 + company.reputation,
    }
    company.offers = company.offers + 1
  end
end

actions.define("accept", 20, function(_, msg)
  local customer, spare = msg.customer, select(2, rules.online(Cable:each()))
  if customer.accepted then return mw.deny("accepted", customer.name .. " is already a customer.") end
  for other in Customer:each { accepted = true } do
    spare = spare - other.servers
  end
  if spare < customer.servers then
    return mw.deny(
      "capacity",
      ("%s needs %d online; %d to spare."):format(customer.name, customer.servers, math.max(0, spare))
    )
  end
  customer.accepted, customer.served = true, true
  business.make_offers()
end)

actions.define("hire", 0, function(_, msg)
  local company = actions.company()
  if Employee:count() >= MAX_STAFF then return mw.deny("staff", "There is no room for more staff.") end
  Employee:spawn { name = STAFF[company.hired % #STAFF + 1], job = msg.job.key }
  company.hired = company.hired + 1
  return actions.pay(msg.job.fee)
end)

actions.define("fire", 0, function(_, msg) msg.employee:despawn() end)

--- Customers pay if they are served, and staff are paid. One whose job's mod is gone neither works nor costs.
---@param company table
local function close_the_hour(company)
  local online, spare = rules.online(Cable:each())
  for customer in Customer:each { accepted = true } do
    customer.served = spare >= customer.servers
    spare = spare - (customer.served and customer.servers or 0)
    company.money = company.money + (customer.served and customer.pays or 0)
    company.reputation = company.reputation + (customer.served and 1 or -2)
  end
  for device in Device:each { kind = "server" } do
    if online[device] and math.random() < BREAKDOWN_ODDS then device.broken = true end
  end
  for employee in Employee:each() do
    local job = Job:get(employee.job)
    if job and company.money >= job.wage then
      company.money = company.money - job.wage
      mw.emit("shift", employee)
    end
  end
end

--- A technician makes for a broken server, and mends it. Anyone else wanders.
---@param figure table
local function find_work(figure)
  local broken, rooms = figure.employee.job == "technician" and Device:first { broken = true }, actions.company().rooms
  local goal = broken and { x = broken.parent.x + 0.5, y = broken.parent.y + 1.5 }
  if figure.at:distance(figure.goal) < 0.1 then
    if goal and figure.at:distance(rules.on_floor(goal, rooms)) < 0.1 then broken.broken = false end
    goal = goal or { x = math.random() * rooms * rules.ROOM_WIDTH, y = math.random() * rules.DEPTH }
  end
  if goal then figure.goal = rules.on_floor(goal, rooms) end
end

--- Shows an employee only to the players near it. This uses `mw.show`, because `mw.focus` would also hide the entities
--- of other mods.
---@param figure table
local function show_to_those_near(figure)
  local near = {}
  for avatar in Avatar:each() do
    if avatar.at:distance(figure.at) <= SIGHT then near[#near + 1] = avatar.owner end
  end
  mw.show(figure, near)
end

mw.on("tick", function(dt)
  for employee in Employee:each() do
    if not Figure:get(employee.id) then Figure:spawn({ employee = employee }, employee.id) end
  end
  for figure in Figure:each() do
    if figure.employee then
      if dt > 0 then find_work(figure) end
      figure.at = rules.towards(figure.at, figure.goal, STAFF_SPEED * dt)
      show_to_those_near(figure)
    else
      figure:despawn()
    end
  end
end)

--- The game's clock. A timer fires at most once a tick, which is too seldom at a high speed, so minutes are counted
--- from the ticks.
local clock = mw.keep("clock", { seconds = 0 })

mw.on("tick", function(dt)
  local company = actions.company()
  clock.seconds = clock.seconds + (mw.players()[1] and dt or 0) -- time stands still on an empty server
  while clock.seconds >= MINUTE_S do
    clock.seconds, company.time = clock.seconds - MINUTE_S, (company.time + 1) % 1440
    if company.time == 0 then company.day = company.day + 1 end
    if company.time % 60 == 0 then close_the_hour(company) end
  end
end)

--- Adds a job that can be hired for, or changes it. Once an hour, "datacenter.shift" fires for each employee.
---@param job {key: string, title: string, glyph: string?, fee: integer, wage: integer}
function business.register_job(job)
  local known = Job:get(job.key) or Job:spawn({}, job.key)
  known.title, known.glyph, known.fee, known.wage = job.title, job.glyph or "e", job.fee, job.wage
end

mw.export {
  register_job = business.register_job,
  ---@param gains {money: integer?, xp: integer?, reputation: integer?}
  reward = function(gains)
    local company = actions.company()
    for _, field in ipairs { "money", "xp", "reputation" } do
      company[field] = company[field] + (gains[field] or 0)
    end
  end,
}

return business

--- The shop and the office. Every click is a request, and only its sender hears of a failure.
local floor = require "client.floor"
local mw = require "moonwire"
local rack = require "client.rack"
local rules = require "shared.rules"

local Company, Customer, Employee, Job =
  mw.entity "Company", mw.entity "Customer", mw.entity "Employee", mw.entity "Job"

local basket = mw.keep "basket" ---@type table<string, integer>

mw.on("denied", function(_, denial) mw.ui.toast(denial.text, "red") end)
mw.handle("notice", function(msg) mw.ui.chat(msg.text, "yellow") end)

local function empty_basket()
  for item in pairs(basket) do
    basket[item] = nil
  end
end

--- The basket is emptied first, so a second click cannot buy it twice.
local function check_out()
  local bought = mw.copy(basket)
  empty_basket()
  local reply, denial = mw.ask("checkout", { basket = bought })
  mw.ui.toast(denial and denial.text or ("Paid $%d."):format(reply.paid), denial and "red" or "green")
end

mw.ui.panel("Floor", floor.panel)
mw.ui.panel("Rack", rack.panel)

mw.ui.panel("Shop", function()
  local company, me, rows = Company:get "company", floor.me(), {}
  if not company then return nil end
  for _, item in ipairs(rules.ITEMS) do
    local function add() basket[item] = math.min(99, (basket[item] or 0) + 1) end
    rows[#rows + 1] = {
      text = ("Buy %s $%d"):format(item, rules.PRICES[item]),
      note = basket[item] and "× " .. basket[item],
      on_click = add,
    }
  end
  local total = { text = "Check out", note = "$" .. rules.price(basket), style = "green", on_click = check_out }
  table.insert(rows, 1, next(basket) and total or { text = "The basket is empty", style = "grey" })
  for _, item in ipairs(rules.ITEMS) do
    local held = me and me.carrying == item
    local function carry() mw.post("carry", { item = not held and item or nil }) end
    local row = {
      text = (held and "Put back " or "Carry ") .. item,
      note = company.stock[item] .. " in stock",
      style = "cyan",
      on_click = carry,
    }
    rows[#rows + 1] = company.stock[item] > 0 and row or nil
  end
  rows[#rows + 1] = next(basket) and { text = "Empty the basket", style = "grey", on_click = empty_basket } or nil
  return mw.ui.list(rows)
end)

mw.ui.panel("Office", function()
  local rows = {}
  local function add(text, note, style, name, msg)
    rows[#rows + 1] = { text = text, note = note, style = style, on_click = name and function() mw.post(name, msg) end }
  end
  for customer in Customer:each() do
    local terms = ("%d srv $%d/h"):format(customer.servers, customer.pays)
    if customer.accepted then
      add(customer.name, terms, customer.served and "green" or "red")
    else
      add("Accept " .. customer.name, terms, nil, "accept", { customer = customer })
    end
  end
  for job in Job:each() do
    add("Hire " .. job.title, "$" .. job.fee, nil, "hire", { job = job })
  end
  for employee in Employee:each() do
    add("Fire " .. employee.name, employee.job, "grey", "fire", { employee = employee })
  end
  local rooms = (Company:get "company" or { rooms = rules.ROOMS }).rooms
  if rooms < rules.ROOMS then
    add("Open the wall", "$" .. rules.WALL_PRICES[rooms + 1], nil, "buy_wall", { room = rooms + 1 })
  end
  return mw.ui.list(rows)
end)

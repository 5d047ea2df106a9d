--- Says whose plot the player stands on. Giving a free one a name claims it.
local mw = require "moonwire"
local plots = require "shared.plots"

---@param name string
local function claim(name)
  local _, denial = mw.ask("claim", { name = name })
  if denial then mw.ui.toast(denial.text, "red") end
end

mw.ui.panel(mw.t "plot", function()
  local plot = plots.under(mw.me)
  if plot and plot.owner ~= mw.me then return mw.ui.text(mw.t("belongs", { plot = plot.name, who = plot.owner })) end
  return {
    mw.ui.text(plot and mw.t "yours" or mw.t("free", { count = mw.settings.price })),
    mw.ui.input { label = mw.t "name", value = plot and plot.name, max_bytes = 96, on_submit = claim },
  }
end)

---@meta moonwire.sys.budget
--- Running a mod's code within its limits of time and memory, and measuring it.
local budget = {}

---@alias mw.ErrorCode "memory"|"memory limit"|"overrun"|"busy"|"damaged"|"other"

--- pcall. After an error, the third result is its mw.ErrorCode. The function cannot yield.
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function budget.try(fn, ...) end

--- Calls a function whose time does not count against the running callback's budget.
---@param fn function
---@param ... any
---@return any ...
function budget.uncharged(fn, ...) end

--- Calls a C function such as `transaction.run` with a time budget of its own. core/vm/budget.h explains.
---@param fn function
---@param ... any
---@return any ...
function budget.separately(fn, ...) end

--- How many calls of `separately` are in progress, in all the VMs.
---@return integer
function budget.separate_depth() end

--- Raises this VM's limit on memory by so much, for what Moonwire keeps there on the mod's behalf.
---@param bytes integer
function budget.set_allowance(bytes) end

--- xpcall within so many budgets. After an error, the third result is its mw.ErrorCode.
---@param label string
---@param owner function the mod's function that `fn` is, or calls
---@param budgets integer
---@param handler function
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function budget.metered(label, owner, budgets, handler, fn, ...) end

--- A message handler that is skipped for an overrun.
---@param handler function
---@return function
function budget.handler(handler) end

--- Calls `fn(thread, ...)`, which runs that thread.
---@param fn function
---@param thread thread
---@param ... any
---@return any ...
function budget.switch(fn, thread, ...) end

--- Calls a mod's function as a part of the running callback, and measures it as a callback of its own.
---@param label string
---@param fn function
---@param ... any
---@return any ...
function budget.call(label, fn, ...) end

---@class mw.Cost what the calls of one callback have cost
---@field label string
---@field file string? of its function, unless that is from C or from `load`
---@field line integer
---@field calls integer
---@field time_ns integer
---@field self_ns integer `time_ns`, less that of the callbacks that ran inside it
---@field worst_ns integer of one call
---@field allocated_bytes integer

---@return mw.Cost[]
function budget.costs() end

--- The CPU time so far, in budgets.
---@return number
function budget.used() end

---@param callback_ms integer
---@param memory_mib integer
function budget.set_limits(callback_ms, memory_mib) end

return budget

---@meta moonwire.sys.transaction
--- Transactions, and the effects that wait for them to commit.
local transaction = {}

--- Opens a transaction, inside any that is open.
function transaction.begin() end

---@param commit boolean
function transaction.finish(commit) end

--- Runs a function after the outermost commit; never, if the transaction is undone.
---@param fn fun()
---@param trigger string|function|nil identifies the listeners that it runs, so that a loop of them can be ended
---@param last boolean? it waits until all the other effects, and what follows from them, are done
function transaction.defer(fn, trigger, last) end

--- Like `defer`, for what only shows the player something. A prediction drops all that it defers, but keeps the cues of
--- its first run.
---@param fn fun()
---@param trigger string|function|nil
function transaction.cue(fn, trigger) end

--- On a client, identifies the predicted message whose handler is running.
---@return integer? serial
---@return boolean is_rerun
function transaction.prediction() end

--- `rawset`, undone with the open transaction.
---@param table table
---@param key any
---@param value any
function transaction.assign(table, key, value) end

--- The id of the player whose action the running code follows from, or 0.
---@return integer
function transaction.actor() end

--- Sets the actor, until the running entry returns. Effects keep the one that they were added under.
---@param player integer
function transaction.act_for(player) end

--- The commit that the running code depends on, or 0. core/world/commits.h explains.
---@return integer
function transaction.dependency() end

--- Says that what runs next continues from code with this dependency, and not from the code that ran last.
---@param commit integer
function transaction.resume_after(commit) end

--- Carries out what committed transactions left to do. Does nothing inside a transaction.
function transaction.settle() end

--- Whether the innermost transaction has changed or sent anything.
---@return boolean
function transaction.touched() end

--- `budget.metered` in a transaction, which is undone after an error or a denial.
---@param label string
---@param owner function the mod's function that `fn` is, or calls
---@param budgets integer
---@param handler function
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function transaction.run(label, owner, budgets, handler, fn, ...) end

---@param metatable table that of every denial
function transaction.set_denial(metatable) end

--- The first denial among the values, and its place; or nil and 0.
---@param ... any
---@return mw.Denial?
---@return integer
function transaction.find_denial(...) end

return transaction

---@meta moonwire.sys
--- The C library of a node's VMs (core/script). Mods never see it.
local sys = {}

-- Every VM

--- Calls an entry of the VM in a slot, copying arguments and results. Slot 0 is the trusted VM.
---@param slot integer
---@param entry string
---@param ... any
---@return any ...
function sys.call(slot, entry, ...) end

--- Encodes plain values. `what` starts the path in an error.
---@param what string
---@param ... any
---@return string
function sys.encode(what, ...) end

--- Raises unless the data is well formed.
---@param data string
---@return any ...
function sys.decode(data) end

--- The table behind a read-only one; anything else as it is.
---@param value any
---@return any
function sys.thaw(value) end

--- `type`, but it knows "entity" and "player".
---@param value any
---@return string
function sys.type(value) end

---@return number
function sys.now() end

---@return number
function sys.realtime() end

--- The length of a recent stall of this node, while what piled up during it may still be arriving; otherwise 0.
---@return number seconds
function sys.backlog() end

--- Opens a transaction, inside any that is open.
function sys.begin() end

---@param commit boolean
function sys.finish(commit) end

--- Runs a function after the outermost commit; never, if the transaction is undone.
---@param fn fun()
---@param trigger string? names the listeners that it runs, so that a loop of them can be ended
---@param last boolean? it waits until all the other effects, and what follows from them, are done
function sys.defer(fn, trigger, last) end

--- `rawset`, undone with the open transaction.
---@param table table
---@param key any
---@param value any
function sys.assign(table, key, value) end

--- The id of the player whose action the running code follows from, or 0.
---@return integer
function sys.actor() end

--- Sets the actor, until the running entry returns. Effects keep the one that they were added under.
---@param player integer
function sys.act_for(player) end

--- A unique value that is not plain data.
---@param name string
---@return userdata
function sys.sentinel(name) end

--- Carries out what committed transactions left to do. Does nothing inside a transaction.
function sys.settle() end

---@param table integer
---@param fields table
---@param key any
---@return any
function sys.spawn(table, fields, key) end

---@param entity table
---@param field string
---@param ... number
function sys.add(entity, field, ...) end

---@param table integer
---@param key any
---@return any
function sys.get(table, key) end

---@param table integer
---@return integer
function sys.count(table) end

--- In id order.
---@param table integer
---@return any[]
function sys.all(table) end

---@param table integer
---@param field string
---@return any
function sys.default(table, field) end

---@param table integer
---@param field string
---@return string? type as `sys.type` names it; nil for any
---@return boolean can_be_nil
function sys.field_type(table, field) end

--- From now on this VM's `notice` entry hears of the table's changes.
---@param table integer
function sys.observe(table) end

--- Has a mod's views computed again.
---@param slot integer
---@param player any?
function sys.refresh(slot, player) end

--- Without `to`, to everyone.
---@param message integer
---@param fields table?
---@param to any[]?
function sys.send(message, fields, to) end

--- The token comes back to this VM's `answer` entry.
---@param message integer
---@param fields table?
---@param token integer
---@param down boolean? for a hold
function sys.request(message, fields, token, down) end

--- Says what the core calls for a request, input or press.
---@param message integer
---@param label string
---@param explain function the message handler
---@param fn function
function sys.set_handler(message, label, explain, fn) end

--- Runs that as a transaction.
---@param message integer
---@param player table
---@param fields table
---@param down boolean?
---@return string? reason of a denial
---@return string? text
function sys.run_handler(message, player, fields, down) end

--- Raises for a handler's results that do not fit the reply.
---@param message integer
---@param ... any
---@return boolean answers false for a denial
function sys.check_reply(message, ...) end

---@param id integer?
---@return any
function sys.player(id) end

---@return any[]
function sys.players() end

---@param player any
---@return integer id
---@return string name
---@return boolean online
---@return integer ping
function sys.player_facts(player) end

---@return table
function sys.player_metatable() end

--- Whether the innermost transaction has changed or sent anything.
---@return boolean
function sys.touched() end

---@param entity any
---@return boolean
function sys.is_saved(entity) end

--- Names the table that the next generation of this mod may copy.
---@param root table
function sys.bequeath(root) end

--- Copies that table from the generation before. What is not data becomes a function.
---@return table root
---@return boolean has_functions
function sys.inherit() end

--- The handle for an id, whether or not it exists.
---@param id integer
---@return any
function sys.entity(id) end

--- A handle that stands for no player.
---@return any
function sys.nobody() end

--- The fields as a handler would get them. Raises if they do not fit.
---@param message integer
---@param fields table
---@return table
function sys.conform(message, fields) end

---@param player any
---@param entity any
---@param radius number?
function sys.focus(player, entity, radius) end

--- Lifts every focus that this mod set last.
---@param slot integer
function sys.lift_focuses(slot) end

---@param entity any
---@return boolean
function sys.has_position(entity) end

--- How many players are sent the entity.
---@param entity any
---@return integer
function sys.watchers(entity) end

--- Nothing, if there is no such entity or field.
---@param entity any
---@param field string
---@return integer table
---@return number stream_hz 0 if it is no stream
---@return boolean sent
function sys.field_facts(entity, field) end

---@param entity any
---@return number? game_s
---@return number? tick_s
function sys.sampled(entity) end

--- On a client: the server time that is arriving just now.
---@return number
function sys.heard() end

---@param entity any
---@param local_id integer?
function sys.bind(entity, local_id) end

---@param table integer
---@param local_id integer
---@return any
function sys.bound(table, local_id) end

---@param entity any
---@return integer?
function sys.local_id(entity) end

---@alias mw.ErrorCode "memory"|"memory limit"|"overrun"|"busy"|"damaged"|"other"

--- pcall. After an error, the third result is its mw.ErrorCode. The function cannot yield.
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function sys.try(fn, ...) end

--- Calls a function whose time does not count against the running callback's budget.
---@param fn function
---@param ... any
---@return any ...
function sys.uncharged(fn, ...) end

--- Raises this VM's limit on memory by so much, for what Moonwire keeps there on the mod's behalf.
---@param bytes integer
function sys.set_allowance(bytes) end

--- xpcall within so many budgets. After an error, the third result is its mw.ErrorCode.
---@param label string
---@param budgets integer
---@param handler function
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function sys.metered(label, budgets, handler, fn, ...) end

--- `metered` in a transaction, which is undone after an error or a denial.
sys.transact = sys.metered

---@param metatable table that of every denial
function sys.set_denial(metatable) end

--- The first denial among the values, and its place; or nil and 0.
---@param ... any
---@return mw.Denial?
---@return integer
function sys.find_denial(...) end

--- A message handler that is skipped for an overrun.
---@param handler function
---@return function
function sys.handler(handler) end

--- Calls `fn(thread, ...)`, which runs that thread.
---@param fn function
---@param thread thread
---@param ... any
---@return any ...
function sys.switch(fn, thread, ...) end

--- Calls, nanoseconds and bytes allocated, for each label.
---@return table<string, integer[]>
function sys.costs() end

--- The CPU time so far, in budgets.
---@return number
function sys.budgets_used() end

--- Raises if this mod is sending the player too much.
---@param player integer
---@param bytes integer
function sys.charge(player, bytes) end

-- The trusted VM

--- Puts a new VM in a slot, and parks the old one until `decide_vm`.
---@param slot integer
function sys.open_vm(slot) end

--- Closes the old VM, or the new one.
---@param slot integer
---@param keep_new boolean
function sys.decide_vm(slot, keep_new) end

---@param slot integer
function sys.close_vm(slot) end

---@class mw.TickTimes how long the node was busy in each tick; `recent` is the last whole second
---@field count number
---@field sum_s number
---@field recent_mean_s number
---@field recent_max_s number
---@field [integer] {bound_s: number, count: number} a cumulative histogram

---@return mw.TickTimes
function sys.tick_times() end

---@param slot integer
---@return integer bytes
function sys.vm_memory(slot) end

---@param hz integer
function sys.set_tick(hz) end

--- Takes an mw.Type whose parts are already built.
---@param spec table
---@return lightuserdata
function sys.define_type(spec) end

---@param id integer
---@param slot integer
---@param name string
---@param is_settings boolean
function sys.define_table(id, slot, name, is_settings) end

---@param id integer
---@param slot integer
---@param name string
---@param kind string
---@param fields lightuserdata
---@param reply lightuserdata?
function sys.define_message(id, slot, name, kind, fields, reply) end

--- Says whether a message is part of the running generation, and at what rate.
---@param message integer
---@param current boolean
---@param per_s number?
---@param burst number?
---@param unreliable boolean?
function sys.offer(message, current, per_s, burst, unreliable) end

--- Returns nothing, or why a row does not fit; then the transaction must be undone.
---@param table integer
---@param layout lightuserdata
---@param lenient boolean? a value that does not fit takes the default
---@return string? problem
---@return integer? id
---@return any key
function sys.reshape(table, layout, lenient) end

--- Sets the node's role and key, before it has any link.
---@param is_server boolean
---@param secret string
---@param server_key string?
---@return string public_key
function sys.identify(is_server, secret, server_key) end

--- Sets the payload of this side's last message of the handshake.
---@param greeting string
function sys.set_greeting(greeting) end

---@param host string
---@param port integer
---@param players integer
---@return integer? port
---@return string? problem
function sys.listen(host, port, players) end

---@param host string
---@param port integer
---@return integer? port
---@return string? problem
function sys.connect(host, port) end

--- Lets players come by way of this relay. The `news` entry hears how that goes.
---@param host string
---@param port integer
---@param listed boolean?
---@return integer? ok
---@return string? problem
function sys.open_room(host, port, listed) end

--- `connect`, to the server with the expected key, by way of this relay or at its direct address.
---@param host string
---@param port integer
---@param direct_host string?
---@param direct_port integer?
---@return integer? ok
---@return string? problem
function sys.call_room(host, port, direct_host, direct_port) end

--- What a lobby query is answered with.
---@param card string
function sys.set_card(card) end

---@param peer integer
---@return string key
---@return string address
---@return integer download_bytes_in_flight
---@return number loss from 0 to 1
---@return string? route
function sys.peer(peer) end

---@param peer integer
---@param body string
function sys.control(peer, body) end

---@param peer integer
---@param chunk string
function sys.download(peer, chunk) end

---@param peer integer
---@param reason string
---@param text string
function sys.close(peer, reason, text) end

--- Puts a peer on the roster as a player.
---@param peer integer
---@param player integer
---@param name string
---@return "memory"|"full"|nil refusal
function sys.admit(peer, player, name) end

---@param peer integer
---@param why string
function sys.dismiss(peer, why) end

--- See mw_gate. Opening or shutting one releases what it held.
---@param peer integer
---@param slot integer
---@param gate "waiting"|"swapping"|"open"|"shut"
function sys.gate(peer, slot, gate) end

---@param peer integer
---@param table integer
---@param on boolean
function sys.subscribe(peer, table, on) end

--- Asks for a `caught_up`, once the peer has all that it subscribed to.
---@param peer integer
function sys.await_state(peer) end

---@return {busy: boolean, ignored: table<string, integer>, [string]: integer} counters since the node started
function sys.traffic() end

--- On a client: no tick is needed before this game time, unless a script runs meanwhile.
---@param seconds number
function sys.rest(seconds) end

--- Runs a function that the game has registered.
---@param number integer
---@param arguments string encoded
---@return boolean ok
---@return string result encoded
function sys.call_game(number, arguments) end

--- All that this side can read of an entity; nil once it is reaped.
---@param entity any
---@return table<string, any>?
function sys.fields(entity) end

--- Whether the host should ask for notices.
---@param any boolean
function sys.set_notices(any) end

--- For measuring: unlike `realtime`, it runs during an update, and in specs too.
---@return number seconds
function sys.clock() end

--- 32 bytes.
---@return string
function sys.random() end

---@param path string
---@return table<string, "file"|"folder"|"other">? entries
---@return string? problem
---@return integer? errno
function sys.list(path) end

---@param path string
---@return boolean? ok
---@return string? problem
function sys.mkdir(path) end

--- Nothing, if there is no such file.
---@param path string
---@return integer? bytes
---@return number? modified in seconds since 1970
function sys.stat(path) end

--- Makes now the time at which a file was modified.
---@param path string
---@return boolean? ok
function sys.touch(path) end

--- Waits until a file, or a folder's list of names, is on the disk.
---@param path string
---@return boolean? ok
---@return string? problem
function sys.sync(path) end

---@param path string
---@return integer? bytes on the disk that holds it
function sys.free_bytes(path) end

--- SHA-256, in hex.
---@param data string
---@return string
function sys.hash(data) end

--- From now on the `tapped` entry is shown all that arrives.
function sys.tap() end

--- Game time was `game_s` at `tick_s`, by default now, and runs at this speed.
---@param speed number
---@param game_s number
---@param tick_s number?
---@return number tick_s
function sys.set_pace(speed, game_s, tick_s) end

--- Takes back every frame that has not left yet, for all peers.
function sys.retract() end

--- Closes the database, and opens this one.
---@param path string?
---@param copy_of string?
function sys.db_open(path, copy_of) end

--- From now on, closing the database may write to it.
function sys.db_trust() end

--- Runs a statement outside the scripts' transactions. A string in a table is a blob.
---@param sql string
---@param ... any
---@return any[] rows
function sys.db_read(sql, ...) end

--- Runs a statement inside them. If it fails, no commit succeeds again.
---@param sql string
---@param ... any
---@return integer changed
function sys.db_write(sql, ...) end

--- Writes the entities that changed.
---@param everything boolean
---@return boolean uncommitted
---@return integer last_id
function sys.db_flush(everything) end

function sys.db_commit() end

--- Undoes all that is not committed, and forgets a failure.
function sys.db_roll_back() end

--- Whether the file's own header says that it is written through a -wal file.
---@return boolean
function sys.db_expects_wal() end

--- Entity ids go on from here.
---@param last_id integer
function sys.resume(last_id) end

--- Puts a player who is away on the roster.
---@param id integer
---@param name string
function sys.remember_player(id, name) end

--- An entity's fields as they are saved, and its transient ones too.
---@param entity any
---@return string
function sys.row(entity) end

--- Spawns an entity with the id and encoded key that it had.
---@param table integer
---@param id integer
---@param key string
---@return any
function sys.revive(table, id, key) end

--- Assigns a field, hidden or not. Without a value, not even nil, it takes its default.
---@param entity any
---@param field string
---@param value any?
function sys.put(entity, field, value) end

--- `put` for a value that only has a new name or form. No listener hears of it.
sys.convert = sys.put

---@param callback_ms integer
---@param memory_mib integer
function sys.set_budgets(callback_ms, memory_mib) end

---@param id integer
---@param is_table boolean?
---@return integer
function sys.bytes_sent(id, is_table) end

return sys

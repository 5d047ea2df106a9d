---@meta moonwire.nats
--- The process's one connection to NATS (core/fleet/nats.c). Nothing here blocks, but `close`.
local nats = {}

--- Connects in the background, and for ever. Raises if a file will not do.
---@param urls string[]
---@param name string
---@param tls boolean
---@param credentials string?
---@param ca string?
---@param certificate string?
---@param key string?
---@return integer descriptor readable while there is something to receive
function nats.open(urls, name, tls, credentials, ca, certificate, key) end

---@param kind "publish"|"subscribe"|"unsubscribe"
---@param subject string
---@param data string?
---@param reply string? a subject
---@param stream_revision integer? what JetStream must have for the whole stream
---@param revision integer? and for the subject
function nats.send(kind, subject, data, reply, stream_revision, revision) end

---@return "message"|"unheard"|"up"|"down"|nil kind "unheard" answers a request that nobody listens for
---@return string subject or why it is down
---@return string data
function nats.receive() end

---@return integer messages that found a queue full
function nats.dropped() end

function nats.close() end

return nats

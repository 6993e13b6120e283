-- Every script starts with this. ARGV[1] is its request, as JSON.

local call = redis.call
local request = cjson.decode(ARGV[1])
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local NONE = {}
local MONTH = 30 * 24 * 3600

-- cjson would write an empty list as an object.
local function list(items)
  if #items > 0 then return items end
end

local function fields(name, ...)
  local found, values = {}, call('HMGET', name, ...)
  for index, field in ipairs({...}) do found[field] = values[index] or nil end
  return found
end

local function get(key, field)
  return call('HGET', 'lh:issue:' .. key, field) or nil
end

local function set(key, ...)
  call('HSET', 'lh:issue:' .. key, ...)
end

local function unset(key, ...)
  call('HDEL', 'lh:issue:' .. key, ...)
end

-- Today's key for one that may have moved.
local function current(key)
  for _ = 1, 16 do
    local moved = call('GET', 'lh:alias:' .. key)
    if not moved then break end
    key = moved
  end
  return key
end

-- Workers block on a bell. One ring is as good as many.
local rung = {}
local function ring(bell)
  if not rung[bell] and call('EXISTS', 'lh:bell:' .. bell) == 0 then call('RPUSH', 'lh:bell:' .. bell, 1) end
  rung[bell] = true
end

local function add_errand(id, payload, delay)
  if payload then call('HSET', 'lh:payloads:errands', id, payload) end
  call('ZADD', 'lh:errands', now + (delay or 0), id)
  ring('errands')
end

local function publish(event)
  call('XADD', 'lh:events', 'MAXLEN', '~', 20000, '*', 'event', cjson.encode(event))
end

-- One escalation stands for each issue and cause. Returns whether this one is new.
local function escalate(key, cause, detail)
  local id = string.sub(redis.sha1hex(cause .. ' ' .. (key or '')), 1, 12)
  local escalation = {id = id, issue = key, cause = cause, detail = detail, since = now}
  if call('HSETNX', 'lh:escalations', id, cjson.encode(escalation)) == 0 then return false end
  publish({type = 'escalation.raised', issue = key, kind = cause, detail = detail})
  if key then add_errand('escalated ' .. key, cjson.encode(escalation)) end
  return true
end

local function withdraw(key, cause)
  call('HDEL', 'lh:escalations', string.sub(redis.sha1hex(cause .. ' ' .. (key or '')), 1, 12))
end

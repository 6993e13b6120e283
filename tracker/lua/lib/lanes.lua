-- An inbox is a stream. A lane is the ids of its entries on one subject, and is either
-- leased (in working), ready, or asleep because its issue is parked.

local function lane(agent, subject)
  return agent .. ' ' .. subject
end

local function decode_entry(agent, stored)
  local entry = cjson.decode(stored[2][2])
  entry.id, entry.issue = stored[1], call('HGET', 'lh:moved:' .. agent, stored[1]) or entry.issue
  -- A comment that also told of the assignment stays when the gate takes that back, as a mere comment.
  if entry.starts and entry.comment and get(entry.issue, 'held') then entry.starts = nil end
  return entry
end

local function read_entry(agent, id)
  local stored = call('XRANGE', 'lh:inbox:' .. agent, id, id)[1]
  return stored and decode_entry(agent, stored)
end

-- The entries that a turn may take now. On a parked issue, only a human's comment gets through.
local function runnable(agent, subject, most)
  local issue = fields('lh:issue:' .. subject, 'parked', 'forgiven', 'chain')
  local entries = {}
  for _, id in ipairs(call('LRANGE', 'lh:lane:' .. lane(agent, subject), 0, -1)) do
    local entry, arrived = read_entry(agent, id), tonumber(string.match(id, '%d+'))
    if issue.forgiven and arrived < tonumber(issue.forgiven) then entry.depth, entry.chain = 0, issue.chain end
    if not issue.parked or (entry.human and arrived > tonumber(get(subject, 'parked_at'))) then
      entries[#entries + 1] = entry
      if #entries == most then break end
    end
  end
  return entries
end

local function make_ready(agent, subject, delay)
  if call('HEXISTS', 'lh:working:' .. agent, subject) == 1 then return end
  if call('ZADD', 'lh:ready:' .. agent, 'NX', now + (delay or 0), subject) == 1 then
    call('ZADD', 'lh:awake', 'NX', now, agent)
    ring('turns')
    call('PUBLISH', 'lh:arrived:' .. agent, '')
  end
end

local function append(agent, entry)
  local id = call('XADD', 'lh:inbox:' .. agent, '*', 'entry', cjson.encode(entry))
  if call('RPUSH', 'lh:lane:' .. lane(agent, entry.issue), id) == 1 then
    call('SADD', 'lh:waiting:' .. entry.issue, agent)
  end
  if entry.human or not get(entry.issue, 'parked') then make_ready(agent, entry.issue) end
end

local function remove_entry(agent, subject, id)
  local name = 'lh:lane:' .. lane(agent, subject)
  call('XDEL', 'lh:inbox:' .. agent, id)
  call('HDEL', 'lh:moved:' .. agent, id)
  call('LREM', name, 1, id)
  if call('EXISTS', name) == 0 then
    call('SREM', 'lh:waiting:' .. subject, agent)
    call('ZREM', 'lh:ready:' .. agent, subject)
    if call('HEXISTS', 'lh:working:' .. agent, subject) == 0 then call('DEL', 'lh:turn:' .. lane(agent, subject)) end
  end
end

local function holds(lease)
  return call('HGET', 'lh:working:' .. lease.agent, lease.subject) == lease.token
end

local function take_lease(agent, subject, milliseconds)
  local token = now .. '-' .. call('INCR', 'lh:tokens')
  call('ZREM', 'lh:ready:' .. agent, subject)
  call('HSET', 'lh:working:' .. agent, subject, token)
  call('ZADD', 'lh:leases', now + milliseconds, lane(agent, subject))
  return {agent = agent, subject = subject, token = token}
end

-- Whoever held the lease is fenced off from here on. What is left in the lane runs after `delay`.
local function end_lease(agent, subject, delay)
  if call('HDEL', 'lh:working:' .. agent, subject) == 1 then
    call('ZREM', 'lh:leases', lane(agent, subject))
    ring('turns')
  end
  if runnable(agent, subject, 1)[1] then
    make_ready(agent, subject, delay)
  else
    call('ZREM', 'lh:ready:' .. agent, subject)
    call('DEL', 'lh:turn:' .. lane(agent, subject))
  end
end

local function expire_leases()
  for _, name in ipairs(call('ZRANGEBYSCORE', 'lh:leases', '-inf', now, 'LIMIT', 0, 500)) do
    if call('HDEL', 'lh:turn:' .. name, 'running') == 1 then call('HINCRBY', 'lh:turn:' .. name, 'deaths', 1) end
    end_lease(string.match(name, '(%S+) (.+)'))
  end
end

-- Stop the agent's turn on the subject and drop what waits there.
local function dismiss(agent, subject)
  for _, id in ipairs(call('LRANGE', 'lh:lane:' .. lane(agent, subject), 0, -1)) do
    remove_entry(agent, subject, id)
  end
  end_lease(agent, subject)
end

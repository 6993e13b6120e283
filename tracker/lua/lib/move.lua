-- A move, transfer or rename: everything known under one key goes to another.

local function move_lanes(from, to)
  for _, agent in ipairs(call('SMEMBERS', 'lh:waiting:' .. from)) do
    local old, new = lane(agent, from), lane(agent, to)
    if call('EXISTS', 'lh:turn:' .. old) == 1 then call('RENAMENX', 'lh:turn:' .. old, 'lh:turn:' .. new) end
    while call('LMOVE', 'lh:lane:' .. old, 'lh:lane:' .. new, 'RIGHT', 'LEFT') do end
    call('SMOVE', 'lh:waiting:' .. from, 'lh:waiting:' .. to, agent)
    end_lease(agent, from)
    if runnable(agent, to, 1)[1] then make_ready(agent, to) end
  end
end

local function move_edges(from, to)
  for near, far in pairs({blockers = 'dependents', dependents = 'blockers'}) do
    for _, other in ipairs(call('SMEMBERS', 'lh:' .. near .. ':' .. from)) do
      call('SMOVE', 'lh:' .. near .. ':' .. from, 'lh:' .. near .. ':' .. to, other)
      call('SREM', 'lh:' .. far .. ':' .. other, from)
      call('SADD', 'lh:' .. far .. ':' .. other, to)
    end
  end
  for _, child in ipairs(call('SMEMBERS', 'lh:children:' .. from)) do set_parent(child, to) end
end

local function move(from, to)
  local old = fields('lh:issue:' .. from, 'agent', 'since', 'parent', 'id', 'parked')
  call('DEL', 'lh:alias:' .. to)
  if call('EXISTS', 'lh:issue:' .. from) == 1 then
    set_parent(from, nil)
    set_parent(to, nil)
    set_agent(to, nil)
    call('RENAME', 'lh:issue:' .. from, 'lh:issue:' .. to)
    set_parent(to, old.parent)
  end
  if old.agent then
    call('ZREM', 'lh:assigned:' .. old.agent, from)
    call('ZADD', 'lh:assigned:' .. old.agent, old.since, to)
  end
  if call('SREM', 'lh:backlog', from) == 1 then call('SADD', 'lh:backlog', to) end
  if old.id then call('SET', 'lh:alias:' .. old.id, to) end
  call('SET', 'lh:alias:' .. from, to)
  move_edges(from, to)
  move_lanes(from, to)
  if old.parked then
    settle(from, old.parked)
    if old.parked ~= 'stopped' then escalate(to, old.parked, get(to, 'parked_detail')) end
  end
end

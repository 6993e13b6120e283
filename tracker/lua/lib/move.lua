-- A move, transfer or rename: everything known under one key goes to another.

local function move_lanes(from, to)
  for _, agent in ipairs(call('SMEMBERS', 'lh:waiting:' .. from)) do
    local old, new = lane(agent, from), lane(agent, to)
    if call('EXISTS', 'lh:turn:' .. old) == 1 then call('RENAMENX', 'lh:turn:' .. old, 'lh:turn:' .. new) end
    for _ = 1, call('LLEN', 'lh:lane:' .. old) do
      call('HSET', 'lh:moved:' .. agent, call('LMOVE', 'lh:lane:' .. old, 'lh:lane:' .. new, 'RIGHT', 'LEFT'), to)
    end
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

local function rename_record(from, to, old)
  set_parent(to, nil)
  set_agent(to, nil)
  call('RENAME', 'lh:issue:' .. from, 'lh:issue:' .. to)
  if old.agent then
    call('ZREM', 'lh:assigned:' .. old.agent, from)
    call('ZADD', 'lh:assigned:' .. old.agent, old.since, to)
  end
  if call('SREM', 'lh:backlog', from) == 1 then call('SADD', 'lh:backlog', to) end
end

-- The new key was heard of before the move was, so its record is the newer one.
local function absorb_record(from, to, old)
  local is_same_agent = old.agent == get(to, 'agent')
  for _, field in ipairs(is_same_agent and {'held', 'parked', 'parked_detail', 'parked_at'} or NONE) do
    if old[field] and not get(to, field) then set(to, field, old[field]) end
  end
  if is_same_agent and call('SISMEMBER', 'lh:backlog', from) == 0 then call('SREM', 'lh:backlog', to) end
  if old.agent and not is_same_agent then dismiss(old.agent, from) end
  set_agent(from, nil)
  call('DEL', 'lh:issue:' .. from)
end

local function move(from, to)
  local old = fields('lh:issue:' .. from, 'agent', 'since', 'parent', 'id', 'aliases', 'state', 'held', 'parked',
    'parked_detail', 'parked_at')
  local dependents = call('SMEMBERS', 'lh:dependents:' .. from)
  call('DEL', 'lh:alias:' .. to)
  if call('EXISTS', 'lh:issue:' .. from) == 1 then
    set_parent(from, nil)
    if get(to, 'seen') then absorb_record(from, to, old) else rename_record(from, to, old) end
    set_parent(to, get(to, 'parent') or old.parent)
  end
  local aliases = {}
  for alias in string.gmatch(table.concat({from, old.id or '', old.aliases or '', get(to, 'aliases') or ''}, ' '), '%S+') do
    if alias ~= to and not aliases[alias] and (alias == from or current(alias) == from or current(alias) == to) then
      aliases[alias], aliases[#aliases + 1] = true, alias
    end
  end
  for _, alias in ipairs(aliases) do call('SET', 'lh:alias:' .. alias, to) end
  set(to, 'aliases', table.concat(aliases, ' '))
  move_edges(from, to)
  if call('ZREM', 'lh:retired', from) == 1 then retire(to) end
  move_lanes(from, to)
  if old.parked then withdraw(from, old.parked) end
  if old.parked and old.parked ~= 'stopped' and get(to, 'parked') then escalate(to, old.parked, old.parked_detail) end
  if is_resolved(get(to, 'state')) then
    for _, dependent in ipairs(dependents) do let_through(dependent, old.state == 'open', NONE) end
  end
end

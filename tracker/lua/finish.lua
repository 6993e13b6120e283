#!lua flags=allow-oom
-- needs: lanes graph gate
-- End a turn: done with its entries, put off for a while, or parked with all of them kept.

local RECALLED_TURNS = 10

if not holds(request.lease) then return 'false' end
local agent, subject = request.lease.agent, request.lease.subject
local journal = 'lh:turn:' .. lane(agent, subject)

for _, id in ipairs(request.done or NONE) do remove_entry(agent, subject, id) end
if request.delay then
  call('HDEL', journal, 'running')
  if request.setback then call('HINCRBY', journal, 'setbacks', 1) end
else
  call('DEL', journal)
end
if request.park then
  local is_new = get(subject, 'parked') == nil
  park(subject, is_new and request.afk.cause or get(subject, 'parked'), request.afk.detail)
  if is_new then escalate(subject, request.afk.cause, request.afk.detail) end
end
end_lease(agent, subject, request.delay)

if request.afk then
  call('HSET', 'lh:afk', agent, cjson.encode(request.afk))
elseif request.past then
  call('HDEL', 'lh:afk', agent)
end
if request.past then
  local turns = 'lh:turns:' .. subject
  call('RPUSH', turns, cjson.encode(request.past))
  call('LTRIM', turns, -RECALLED_TURNS, -1)
  call('EXPIRE', turns, MONTH)
end
if request.event then publish(request.event) end
return 'true'

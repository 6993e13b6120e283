#!lua flags=allow-oom
-- Take what is due from a schedule. It comes due again after `lease` unless it is reported done.

local taken = {}
for index, id in ipairs(call('ZRANGEBYSCORE', 'lh:' .. request.schedule, '-inf', now, 'LIMIT', 0, request.most)) do
  call('ZADD', 'lh:' .. request.schedule, now + request.lease, id)
  taken[index] = {id = id, due = now + request.lease, payload = call('HGET', 'lh:payloads:' .. request.schedule, id) or nil}
end
return cjson.encode({items = list(taken)})
